// What the feed passes on, and how it becomes messages.

import type { SubagentEvent } from "@agent-rollcall/core"
import type { Entry, FeedChild, ServerMessage } from "../protocol.ts"
import type { Sight } from "./sight.ts"

/** A forgotten root has no `seq` of its own, and bears that of the event before it. */
export interface FeedChange {
  readonly seq: number
  readonly rootId: string
  /** Null if the root was forgotten. */
  readonly event: SubagentEvent | null
}

/** Changes wait this long for each other, so that a client costs at most 50 writes a second for each kind. */
export const TICK_MS = 20

/** A list is split over messages of about this many characters. */
const PART_LENGTH = 256 * 1024

export const encode = (message: ServerMessage): string => JSON.stringify(message)

function* parts<A>(
  type: "children" | "events" | "entries",
  values: Iterable<A>,
  textOf: (value: A) => string,
): Generator<string> {
  let list = ""
  const message = () => `{"type":"${type}","${type}":[${list}]}`
  for (const value of values) {
    list += (list && ",") + textOf(value)
    if (list.length < PART_LENGTH) continue
    yield message()
    list = ""
  }
  if (list) yield message()
}

export function* snapshotMessages(stream: string, children: ReadonlyArray<FeedChild>): Generator<string> {
  yield encode({ type: "snapshot", stream })
  yield* parts("children", children, JSON.stringify)
}

export const entryMessages = (entries: ReadonlyArray<Entry>): Generator<string> =>
  parts("entries", entries, JSON.stringify)

export function* inTurn(...series: ReadonlyArray<Iterable<string>>): Generator<string> {
  for (const messages of series) yield* messages
}

export function* changeMessages(
  changes: ReadonlyArray<FeedChange>,
  textOf: (event: SubagentEvent) => string = JSON.stringify,
): Generator<string> {
  const events: Array<SubagentEvent> = []
  for (const { event, rootId } of changes) {
    if (event !== null) events.push(event)
    else {
      yield* parts("events", events.splice(0), textOf)
      yield encode({ type: "forgotten", rootId })
    }
  }
  yield* parts("events", events, textOf)
}

/** The latest changes, for a client that resumes. */
export class Ring {
  readonly #size: number
  readonly #changes: Array<FeedChange> = []
  #oldest = 0
  /** The lowest `seq` after which nothing is missing. */
  #floor: number

  constructor(size: number, seq: number) {
    this.#size = size
    this.#floor = seq
  }

  add(change: FeedChange): void {
    if (this.#changes.length < this.#size) return void this.#changes.push(change)
    const lost = this.#changes[this.#oldest]
    if (lost) this.#floor = lost.event ? lost.seq : lost.seq + 1
    this.#changes[this.#oldest] = change
    this.#oldest = (this.#oldest + 1) % this.#size
  }

  /** Undefined if some are lost. A root forgotten just after `seq` is told again, which does no harm. */
  after(seq: number): Array<FeedChange> | undefined {
    if (seq < this.#floor) return undefined
    const inOrder = [...this.#changes.slice(this.#oldest), ...this.#changes.slice(0, this.#oldest)]
    return inOrder.filter((change) => (change.event ? change.seq > seq : change.seq >= seq))
  }
}

type Messages = ReadonlyArray<Buffer> | undefined

/**
 * Gives each client its messages for one tick's changes. An event is encoded once, and clients that see the same roots
 * share the bytes. A client gets undefined if it needs a snapshot: its rights have changed, or its share is more than
 * `maxBytes`, a burst for which a healthy client must not be dropped.
 */
export function batchOf(changes: ReadonlyArray<FeedChange>, maxBytes: number): (sight: Sight) => Messages {
  const rootIds = new Set(changes.map(({ rootId }) => rootId))
  const texts = new Map<SubagentEvent, string>()
  const shared = new Map<string, Messages>()

  function textOf(event: SubagentEvent): string {
    const text = texts.get(event) ?? JSON.stringify(event)
    texts.set(event, text)
    return text
  }

  function messagesAbout(seen: ReadonlySet<string>): Messages {
    const visible = changes.filter(({ rootId }) => seen.has(rootId))
    const messages: Array<Buffer> = []
    let bytes = 0
    for (const text of changeMessages(visible, textOf)) {
      const message = Buffer.from(text)
      bytes += message.length
      if (bytes > maxBytes) return undefined
      messages.push(message)
    }
    return messages
  }

  return (sight) => {
    const seen = sight.among(rootIds)
    if (seen === undefined) return undefined
    const key = JSON.stringify([...seen])
    if (!shared.has(key)) shared.set(key, messagesAbout(seen))
    return shared.get(key)
  }
}
