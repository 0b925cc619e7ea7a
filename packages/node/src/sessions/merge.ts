import { createHash } from "node:crypto"
import type { SavedSessions } from "@agent-rollcall/core/adapter"
import { parseObject } from "../transcript/json.ts"
import type { ThreadPlayer } from "./session.ts"
import type { OnTailRow, Tail } from "./tail.ts"

interface Row {
  readonly text: string | null
  readonly line: number
  readonly key: string | undefined
  readonly at: number
}

interface Queue {
  readonly rows: Array<Row>
  /** A row with no time stays behind the one before it. */
  at: number
}

/** Plays the parts of one thread in the order of their times. A row that several parts hold counts once. */
export class Merge {
  readonly #player: ThreadPlayer
  readonly #placeOf: SavedSessions["placeOf"]
  readonly #queues = new Map<Tail, Queue>()
  /** The part from which each row was played. */
  readonly #sources = new Map<string, Tail>()

  constructor(player: ThreadPlayer, placeOf: SavedSessions["placeOf"]) {
    this.#player = player
    this.#placeOf = placeOf
  }

  readonly take: OnTailRow = (tail, text, line, isRepeat) => {
    const row = text === null || this.#placeOf === undefined ? undefined : parseObject(text)
    const place = row && this.#placeOf?.(row)
    const key = place?.id ?? (text === null ? undefined : createHash("sha256").update(text).digest("base64"))
    const queue = this.#queueOf(tail)
    queue.at = place?.at ?? queue.at
    if (!isRepeat) queue.rows.push({ text, line, key, at: queue.at })
    else if (key !== undefined && !this.#sources.has(key)) this.#sources.set(key, tail)
  }

  /** Each reader gives its tail's rows to `take`. It is asked for more only when those have been played. */
  async run(readers: ReadonlyMap<Tail, AsyncGenerator<void>>): Promise<void> {
    const open = new Map(readers)
    try {
      do {
        for (const [tail, reader] of open) {
          while (this.#queueOf(tail).rows.length === 0 && open.has(tail)) {
            if ((await reader.next()).done) open.delete(tail)
          }
        }
      } while (this.#playFirst())
    } finally {
      for (const reader of open.values()) await reader.return(undefined)
    }
  }

  #queueOf(tail: Tail): Queue {
    const queue = this.#queues.get(tail) ?? { rows: [], at: -Infinity }
    this.#queues.set(tail, queue)
    return queue
  }

  #playFirst(): boolean {
    let first: { readonly tail: Tail; readonly row: Row } | undefined
    for (const [tail, { rows }] of this.#queues) {
      const row = rows[0]
      if (row !== undefined && (first === undefined || row.at < first.row.at)) first = { tail, row }
    }
    if (first === undefined) return false
    const { tail, row } = first
    this.#queueOf(tail).rows.shift()
    if (row.key !== undefined) {
      if ((this.#sources.get(row.key) ?? tail) !== tail) return true
      this.#sources.set(row.key, tail)
    }
    this.#player.play(tail.path, row.text, row.line)
    return true
  }
}
