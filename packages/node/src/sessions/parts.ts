// Reads one thread's rows, from a file that may grow or move, or from several files in the order of their times.

import type { SavedSessions } from "@agent-rollcall/core/adapter"
import { createHash } from "node:crypto"
import { statSync } from "node:fs"
import { decode } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { parseObject, splitRows } from "../transcript/frames.ts"
import type { LineSplitter } from "../transcript/lines.ts"
import { chunksOf, isMissing, otherFormOf, problemWith } from "./disk.ts"
import type { ThreadFile } from "./family.ts"
import type { PathReading } from "./reading.ts"
import type { ThreadPlayer } from "./session.ts"

/** `isRepeat` marks a row that was given before a restart. */
type OnTailRow = (tail: Tail, text: string | null, line: number, isRepeat: boolean) => void

const OPEN_BRACE = 0x7b

/** Only plain UTF-8 can be taken up in the middle, and providers add to nothing else. */
async function isPlain(path: string): Promise<boolean> {
  for await (const [first = 0, second = 1] of chunksOf(path)) {
    return second !== 0 && (first === OPEN_BRACE || /[\t\n\r [\xef]/.test(String.fromCharCode(first)))
  }
  return true
}

/** How far one file has been read. The file may grow, move, be compressed or be unpacked. */
class Tail {
  path: string
  /** The last reading met a fault. */
  hasFailed = false
  readonly #reading: PathReading
  readonly #onRow: OnTailRow
  #given = 0
  #size: number | undefined
  #growing: { readonly rows: LineSplitter; offset: number } | undefined

  constructor(reading: PathReading, path: string, onRow: OnTailRow) {
    this.#reading = reading
    this.path = path
    this.#onRow = onRow
  }

  /** The next reading begins at the first row. */
  restart(path = this.path): void {
    this.path = path
    this.#size = this.#growing = undefined
    this.hasFailed = false
  }

  isBehind(size: number): boolean {
    return size !== this.#size && !(this.hasFailed && this.#growing)
  }

  /** Reads on, and pauses after each chunk. A fault of the file becomes a problem. */
  async *read(size: number): AsyncGenerator<void> {
    const reading = this.#reading
    this.#size = size
    this.hasFailed = false
    try {
      if (reading.isFollowed && this.#growing === undefined && (await isPlain(this.path))) {
        this.#growing = { rows: this.#splitter(), offset: 0 }
      }
      const growing = this.#growing
      if (growing && size < growing.offset && statSync(this.path).size < growing.offset) {
        throw new UnreadableInput("unrecognised", "This file has become shorter, and is followed no more.")
      }
      const rows = growing?.rows ?? this.#splitter()
      const chunks = reading.chunks(this.path, growing)
      for await (const chunk of growing ? chunks : decode(chunks)) yield rows.write(chunk)
      if (!growing) rows.end()
    } catch (error) {
      const other = isMissing(error) ? otherFormOf(this.path) : undefined
      if (other !== undefined) {
        this.restart(other)
        yield* this.read(0)
      } else if (isMissing(error) && reading.isFollowed) this.#size = undefined
      else {
        reading.onProblem(problemWith(this.path, error))
        this.hasFailed = true
      }
    }
  }

  #splitter(): LineSplitter {
    let count = 0
    return splitRows(this.#reading.rollcall.limits.lineBytes, (text, line) => {
      const isRepeat = ++count <= this.#given
      if (!isRepeat) this.#given = count
      this.#onRow(this, text, line, isRepeat)
    })
  }
}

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
class Merge {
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

/** Gives one thread's file to its player, or all of its files if it is split. */
export class ThreadParts {
  readonly #reading: PathReading
  readonly #player: ThreadPlayer
  /** With the time of each one's first row, by which it is known if it moves. */
  readonly #tails = new Map<Tail, number | null>()
  #merge: Merge | undefined
  #hasLostRows = false

  constructor(reading: PathReading, player: ThreadPlayer) {
    this.#reading = reading
    this.#player = player
  }

  /** Reads what is new in these files. */
  async read(files: ReadonlyArray<ThreadFile>): Promise<void> {
    const sizes = new Map(files.map((file) => [this.#tailOf(file, files), file.bytes]))
    if (this.#tails.size > 1 && this.#merge === undefined) {
      this.#merge = new Merge(this.#player, files[0]?.saved.placeOf)
      // The merge must know the rows that were played before it.
      for (const tail of this.#tails.keys()) tail.restart()
    }
    const readers = new Map<Tail, AsyncGenerator<void>>()
    for (const [tail, size] of sizes) if (tail.isBehind(size)) readers.set(tail, tail.read(size))
    if (this.#merge) await this.#merge.run(readers)
    else for (const reader of readers.values()) while (!(await reader.next()).done);
    for (const tail of readers.keys()) if (tail.hasFailed) this.loseRows()
  }

  loseRows(): void {
    if (!this.#hasLostRows) this.#player.loseRows()
    this.#hasLostRows = true
  }

  readonly #take: OnTailRow = (tail, text, line, isRepeat) => {
    if (this.#merge) this.#merge.take(tail, text, line, isRepeat)
    else if (!isRepeat) this.#player.play(tail.path, text, line)
  }

  #tailOf({ path, thread }: ThreadFile, files: ReadonlyArray<ThreadFile>): Tail {
    for (const tail of this.#tails.keys()) if (tail.path === path) return tail
    for (const [tail, startedAt] of this.#tails) {
      if (startedAt !== thread.startedAt || files.some((file) => file.path === tail.path)) continue
      tail.restart(path)
      return tail
    }
    const tail = new Tail(this.#reading, path, this.#take)
    this.#tails.set(tail, thread.startedAt)
    this.#reading.files++
    return tail
  }
}
