// Masks secrets in text that a provider streams, where one may be split over several frames.

import { type Finding, joinSpans, type Span } from "@agent-rollcall/core/internal/secrets"
import { isKindField, type Leaf } from "./fields.ts"
import { Gap, type Gaps } from "./placeholders.ts"
import { RecentMap } from "./recent.ts"
import type { Secrets } from "./secrets.ts"

// A text that comes in pieces. The end of a piece that may begin a secret is withheld until later pieces tell.

/** Enough for the name or the user that comes before a secret. */
const CONTEXT = 192
/** A longer text is searched again only when it has grown by a share, so that the time stays linear. */
const SEARCHED_ALWAYS = 512
const GROWTH = 1.25
/** What a gap takes in memory, in characters. */
const GAP_SIZE = 128

interface Withheld extends Span {
  readonly gap: Gap
}

const shifted = <Place extends Span>(place: Place, by: number): Place => ({
  ...place,
  start: place.start + by,
  end: place.end + by,
})

class Stream {
  readonly #secrets: Secrets
  readonly #gaps: Gaps
  /** What is withheld, and what came just before it. */
  #text = ""
  #withheld: Array<Withheld> = []
  #searchedLength = 0
  /** Where a new message may have begun, so that the letter before it does not hide a token's prefix. */
  #seams: Array<number> = []

  constructor(secrets: Secrets, gaps: Gaps) {
    this.#secrets = secrets
    this.#gaps = gaps
  }

  /** The memory that it takes, in characters. */
  get size(): number {
    return this.#text.length + GAP_SIZE * this.#withheld.length
  }

  /** Gives what to write for the piece. */
  take(piece: string, mayBeginAnew: boolean): string {
    if (piece === "" && !mayBeginAnew) return ""
    const start = this.#text.length
    if (mayBeginAnew) this.#seams = [...this.#seams.slice(0, 1), start]
    this.#text += piece
    const { length } = this.#text
    if (this.#searchedLength > SEARCHED_ALWAYS && length < this.#searchedLength * GROWTH) return this.#withhold(piece)

    const found = this.#find()
    const open = found.filter(({ isOpen }) => isOpen)
    const spans = joinSpans(found.filter(({ isOpen, certainty }) => isOpen || certainty !== "possible"))
    const firstOpen = open.reduce((first, finding) => Math.min(first, finding.start), length)
    const undecided = spans.find(({ end }) => end > firstOpen)?.start ?? length
    this.#fillUpTo(undecided, spans)
    const cut = Math.max(start, undecided)
    const written = this.#secrets.hide(this.#text, spans, start, cut) + this.#withhold(this.#text.slice(cut))

    this.#seams = this.#seams.filter((seam) => seam === length || open.some(({ lead }) => lead >= seam))
    const needed = Math.min(length - CONTEXT, this.#withheld[0]?.start ?? length)
    // A secret that is cut in two could not be found again.
    this.#forget(
      found.reduce((first, { lead, end, isOpen }) => (isOpen || end > needed ? Math.min(first, lead) : first), needed),
    )
    return written
  }

  /** No more will come. */
  end(): void {
    if (this.#withheld.length === 0) return
    this.#fillUpTo(Infinity, joinSpans(this.#find().filter(({ certainty }) => certainty !== "possible")))
  }

  #find(): Array<Finding> {
    const afterSeams = this.#seams.flatMap((from) =>
      this.#secrets.find(this.#text.slice(from)).map((found) => ({ ...shifted(found, from), lead: found.lead + from })),
    )
    return this.#secrets.find(this.#text).concat(afterSeams)
  }

  #withhold(tail: string): string {
    if (tail === "") return ""
    const [gap, end] = [new Gap(tail), this.#text.length]
    this.#withheld.push({ start: end - tail.length, end, gap })
    return this.#gaps.markFor(gap)
  }

  #fillUpTo(undecided: number, spans: ReadonlyArray<Span>): void {
    const decided = this.#withheld.filter(({ end }) => end <= undecided)
    this.#withheld = this.#withheld.slice(decided.length)
    let first = 0
    for (const { start, end, gap } of decided) {
      while ((spans[first]?.end ?? Infinity) <= start) first++
      gap.fill(this.#secrets.hide(this.#text, spans.slice(first, first + end - start), start, end))
    }
  }

  #forget(length: number): void {
    if (length > 0) {
      const kept = this.#text.slice(length)
      // A slice would keep all of a long piece in memory.
      this.#text = length > CONTEXT ? structuredClone(kept) : kept
      this.#withheld = this.#withheld.map((each) => shifted(each, -length))
      this.#seams = this.#seams.map((seam) => seam - length).filter((seam) => seam > 0)
    }
    this.#searchedLength = this.#text.length
  }
}

// Which frames carry pieces of one text, on any provider's wire, and when that text is over.

const NAMES_A_THREAD = [/^(?:thread|session|conversation)_?id$/i, /^parent_?tool_?(?:use|call)_?id$/i]
const NAMES_A_STREAM =
  /^(?:(?:agent|item|part|reasoning|(?:assistant)?message|(?:tool_?)?call|process|terminal)_?id|\w*index|ordinal|field|stream)$/i
const DELTA_KIND = /delta|chunk|shell_output/i
const DELTA_FIELD = /delta/i
const STREAMED_TEXT = /delta|^(?:text|thinking|partial_json|partialOutput|chunk|content|arguments)$/i
const ENDS_A_TURN = /^(?:turn\/completed|message_stop|assistant\.turn_end|session\.idle)$/
/** A command may print on after its turn. */
const OUTLIVES_A_TURN = /output/i

/** All streams of a connection take no more memory than this, in characters. Past it, the stalest is ended. */
const CAPACITY = 16 << 20
const STREAM_SIZE = 1024
const REMEMBERED_PROMPTS = 1024

interface Thread {
  readonly key: string
  /** Those that end with its turn. */
  readonly streams: Set<string>
  count: number
  /** How many of its frames were no deltas. */
  breaks: number
}

interface Entry {
  readonly stream: Stream
  readonly thread: Thread
  breaks: number
}

/** Whether a field of this name holds text that a provider streams, or sends again as it grows. */
export const isStreamedText = (field: string): boolean => STREAMED_TEXT.test(field) && !isKindField(field)

const threadOf = (leaves: ReadonlyArray<Leaf>): string =>
  JSON.stringify(NAMES_A_THREAD.map((names) => leaves.find(([name]) => names.test(name))?.[1]))

const valueOf = (leaves: ReadonlyArray<Leaf>, field: string): unknown => leaves.find(([name]) => name === field)?.[1]

/** A `delta` signal names its thread by `id`, which on a wire may differ for each piece. */
const isDeltaSignal = (leaves: ReadonlyArray<Leaf>): boolean =>
  valueOf(leaves, "type") === "delta" && valueOf(leaves, "itemId") !== undefined

const streamOf = (leaves: ReadonlyArray<Leaf>): string =>
  JSON.stringify(
    isDeltaSignal(leaves)
      ? ["id", "kind", "itemId"].map((field) => valueOf(leaves, field))
      : leaves.filter(([name, value]) => value !== null && NAMES_A_STREAM.test(name)).toSorted(),
  )

export class Streams {
  readonly #secrets: Secrets
  readonly #gaps: Gaps
  /** The stalest first. */
  readonly #entries = new Map<string, Entry>()
  readonly #threads = new Map<string, Thread>()
  /** ACP ends a turn with the response to its prompt, which names no session. */
  readonly #prompted = new RecentMap<string>(REMEMBERED_PROMPTS)
  #size = 0

  constructor(secrets: Secrets, gaps: Gaps) {
    this.#secrets = secrets
    this.#gaps = gaps
  }

  /** Takes note of a frame. For a delta, it gives a function that masks the text of a field, if that is a piece. */
  see(leaves: ReadonlyArray<Leaf>): ((field: string, text: string) => string | undefined) | undefined {
    const kinds = leaves.flatMap(([name, value]) => (typeof value === "string" && isKindField(name) ? value : []))
    const thread = threadOf(leaves)
    const kind = kinds.filter((each) => DELTA_KIND.test(each)).join()
    const hasDelta = leaves.some(([name, value]) => typeof value === "string" && DELTA_FIELD.test(name))
    if (kind === "" && !hasDelta) return void this.#interrupt(thread, kinds, leaves)
    const stream = kind + thread + streamOf(leaves)
    // Beside a delta, another text is all that has come so far.
    return (field, text) =>
      hasDelta && !DELTA_FIELD.test(field)
        ? undefined
        : this.#take(stream + field, thread, !OUTLIVES_A_TURN.test(kind), text)
  }

  end(): void {
    for (const key of this.#entries.keys()) this.#end(key)
  }

  #interrupt(named: string, kinds: ReadonlyArray<string>, leaves: ReadonlyArray<Leaf>): void {
    const id = String(valueOf(leaves, "id"))
    if (kinds.includes("session/prompt")) this.#prompted.set(id, named)
    const answered = valueOf(leaves, "stopReason") === undefined ? undefined : this.#prompted.get(id)
    const thread = this.#threads.get(answered ?? named)
    if (thread === undefined) return
    thread.breaks++
    if (answered === undefined && !kinds.some((kind) => ENDS_A_TURN.test(kind))) return
    for (const key of thread.streams) this.#end(key)
  }

  #take(key: string, threadKey: string, endsWithTurn: boolean, piece: string): string {
    const entry = this.#entries.get(key) ?? this.#begin(key, threadKey, endsWithTurn)
    const { stream, thread, breaks } = entry
    this.#entries.delete(key)
    this.#entries.set(key, entry)
    entry.breaks = thread.breaks
    this.#size -= stream.size
    const written = stream.take(piece, breaks !== thread.breaks)
    this.#size += stream.size
    if (this.#size > CAPACITY) this.#makeRoom()
    return written
  }

  #begin(key: string, threadKey: string, endsWithTurn: boolean): Entry {
    const thread = this.#threads.get(threadKey) ?? { key: threadKey, streams: new Set(), count: 0, breaks: 0 }
    this.#threads.set(threadKey, thread)
    thread.count++
    if (endsWithTurn) thread.streams.add(key)
    this.#size += STREAM_SIZE + key.length
    return { stream: new Stream(this.#secrets, this.#gaps), thread, breaks: thread.breaks }
  }

  #makeRoom(): void {
    for (const key of this.#entries.keys()) {
      if (this.#size <= CAPACITY * 0.75) return
      this.#end(key)
    }
  }

  #end(key: string): void {
    const entry = this.#entries.get(key)
    if (entry === undefined) return
    const { stream, thread } = entry
    this.#entries.delete(key)
    this.#size -= STREAM_SIZE + key.length + stream.size
    thread.streams.delete(key)
    if (--thread.count === 0) this.#threads.delete(thread.key)
    stream.end()
  }
}
