// How a store tells a frame that it has taken from new work, which may look just the same. Each frame of a replay has
// a mark, and a thread keeps the marks of the frames that it took. They are committed and pruned with its row.

import type { Input } from "../lifecycle/reduce.ts"
import { initialThread, type Thread, threadWith } from "../lifecycle/thread.ts"
import { isRoot, type Link, type Node } from "../projection/nodes.ts"
import type { Signal } from "../signal.ts"
import type { Translation } from "../translation.ts"

export const MARK_BYTES = 6
/** Kept among the marks of a thread that is known from more than the saved files of its relatives. */
const FIRSTHAND = 0

export interface Mark {
  /** A hash of the frame and of all before it in its file. */
  readonly hash: number
  /** How many characters the replay has read. */
  readonly length: number
  /** The thread whose file it is, for a saved session. */
  readonly threadId?: string | undefined
  /** A store of version 1 took this frame, and kept no mark. */
  readonly isUnmarkedRepeat?: boolean
}

export interface FrameMark extends Mark {
  readonly probe?: Signal | undefined
  /** What the probe found. */
  isRepeat?: boolean
}

/** Where replays have left a thread, until anything else speaks of it. */
export interface Replayed {
  /** The hash of the last frame that it took. */
  readonly last: number
  /** The thread before the end of its input cut it off, after `length` characters. If the input grows, that was no end. */
  readonly uncut?: (Pick<Thread, "life" | "work" | "spend"> & { readonly length: number }) | undefined
}

/** A set of hashes, at eight bytes each. */
export class Marks {
  #sorted = new Float64Array()
  /** One connection never repeats itself, so what it has added is searched only for another. */
  #added: Array<number> = []
  #adder: Link | null = null
  #unsaved: Array<number> = []
  #offered = 0
  #isFirsthand = false
  /** The connection that found the thread's own file, and whether what was only heard of it is yet to be dropped. */
  retelling: { readonly link: Link; isDue: boolean } | undefined

  get isFirsthand(): boolean {
    return this.#isFirsthand
  }

  hasOthers(link: Link): boolean {
    return this.#sorted.length > 0 || this.#adder !== link
  }

  noteFirsthand(): void {
    if (!this.#isFirsthand) this.#unsaved.push(FIRSTHAND)
    this.#isFirsthand = true
  }

  has(link: Link, hash: number): boolean {
    if (link !== this.#adder && this.#added.length > 0) this.load(this.#added.splice(0))
    let [low, high] = [0, this.#sorted.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#sorted[middle] ?? hash) < hash) low = middle + 1
      else high = middle
    }
    return this.#sorted[low] === hash
  }

  add(link: Link, hash: number): void {
    this.#adder = link
    if (this.#added.at(-1) === hash) return
    this.#added.push(hash)
    this.#unsaved.push(hash)
  }

  load(hashes: ReadonlyArray<number>): void {
    const all = new Float64Array(this.#sorted.length + hashes.length)
    all.set(this.#sorted)
    all.set(hashes, this.#sorted.length)
    this.#sorted = all.sort().filter((hash, index) => hash !== all[index - 1])
    if (!hashes.includes(FIRSTHAND)) return
    this.#isFirsthand = true
    this.retelling = undefined
  }

  /** A thread may have taken frames before its root was known, which the store turns out to have. */
  loadStored(hashes: ReadonlyArray<number>): void {
    this.load(hashes)
    if (this.#offered > 0 || this.#unsaved.length === 0) return
    const stored = new Set(hashes)
    this.#unsaved = this.#unsaved.filter((hash) => !stored.has(hash))
  }

  /** For a batch, which may be refused. */
  offer(): ReadonlyArray<number> {
    this.#offered = this.#unsaved.length
    return [...this.#unsaved]
  }

  saved(): void {
    this.#unsaved.splice(0, this.#offered)
    this.#offered = 0
  }

  /** Its root was pruned, and is being stored again. */
  unsaveAll(): void {
    this.#unsaved = [...this.#sorted, ...this.#added, ...(this.#isFirsthand ? [FIRSTHAND] : [])]
  }

  copy(): Marks {
    const copy = new Marks()
    copy.#sorted = this.#sorted
    copy.#added = [...this.#added]
    copy.#adder = this.#adder
    copy.#unsaved = [...this.#unsaved]
    copy.#isFirsthand = this.#isFirsthand
    return copy
  }
}

export const withUncut = (replayed: Replayed | undefined, { life, work, spend }: Thread, length: number) =>
  replayed && { last: replayed.last, uncut: { life, work, spend, length } }

/** A shorter input cut it off, so it ends anew as this one ends. */
export const wasCutTooEarly = (link: Link, node: Node, mark: Mark | undefined): boolean =>
  link.cutEarlier.get(node) === true && (node.replayed?.uncut?.length ?? Infinity) < (mark?.length ?? 0)

/**
 * An adapter may make more of a frame the second time, since it remembers more or finds other files. So the thread
 * whose frame it is keeps the mark too, whatever the frame says, and is asked first, by a signal that says nothing.
 */
export function markFrame(mark: Mark, { threadId, signals }: Translation) {
  const id = mark.threadId ?? threadId
  const probe: Signal | undefined = id === null ? undefined : { type: "describe", id }
  const frame: FrameMark = { ...mark, probe, isRepeat: false }
  return { mark: frame, signals: probe === undefined ? signals : [probe, ...signals] }
}

function isRepeat(link: Link, node: Node, input: Input, mark: FrameMark): boolean {
  if (node.marks?.retelling?.link === link) return false
  if (mark.isUnmarkedRepeat && (isRoot(node) || node.shown?.delivered)) return true
  // A thread that was still hidden at the end of the last replay was not stored, and needs its frames again.
  if (mark.isRepeat && (node.root !== null || input.type === "register")) return true
  return node.marks?.has(link, mark.hash) ?? false
}

function keep(link: Link, node: Node, { hash, threadId = node.id }: Mark): void {
  node.marks ??= new Marks()
  node.marks.add(link, hash)
  const wasSeenLive = node.replayed === undefined && node.thread.life !== initialThread.life
  if (threadId === node.id || wasSeenLive) node.marks.noteFirsthand()
}

/**
 * Once a child's own file has turned up, its relatives' rows say other things of it, and so are no repeats. Its runs
 * cannot be matched with those that an earlier replay only heard of.
 */
function meetOwnFile(link: Link, node: Node): void {
  const marks = (node.marks ??= new Marks())
  if (marks.isFirsthand) return
  marks.retelling = { link, isDue: node.shown !== null && node.replayed !== undefined && marks.hasOthers(link) }
}

/** The thread as it was before the end of its input, if this connection reads on in that input. */
function readOn(link: Link, node: Node): Thread {
  const uncut = link.cutEarlier.delete(node) ? node.replayed?.uncut : undefined
  const retelling = node.marks?.retelling
  if (retelling?.link === link && retelling.isDue) {
    retelling.isDue = false
    return threadWith(initialThread, { details: node.thread.details })
  }
  return uncut ? threadWith(node.thread, { life: uncut.life, work: uncut.work, spend: uncut.spend }) : node.thread
}

/**
 * Gives the thread to which a new input applies, or else what to do in its place: `save` a new mark, `adopt` a thread
 * whose last frame this is, or `skip` it.
 */
export function admit(link: Link, node: Node, input: Input, mark?: FrameMark): Thread | "save" | "adopt" | "skip" {
  // A Stop's verdict is a line of the recording, and stands however the input goes on.
  if (input.type === "tick" || (input.type === "end" && input.cause !== "stop_unconfirmed")) {
    // It may be left from a draft, whose thread was not the stored one.
    if (link.isMarked && node.link !== link && !wasCutTooEarly(link, node, mark)) return "skip"
    if (mark === undefined) return node.thread
    const thread = readOn(link, node)
    node.replayed = withUncut(node.replayed, thread, mark.length)
    return thread
  }
  if (mark === undefined) {
    if (input.type !== "describe") node.replayed = undefined
    return node.thread
  }
  if (input === mark.probe) {
    mark.isRepeat = node.marks?.has(link, mark.hash) ?? false
    if (mark.isRepeat || mark.isUnmarkedRepeat) return "skip"
    if (mark.threadId === node.id) meetOwnFile(link, node)
    keep(link, node, mark)
    // A draft is done over only where the stored state differs, and a saved root may never get a signal.
    if (isRoot(node) && node.thread.life.phase === "pending") node.replayed = { last: mark.hash }
    return "save"
  }
  if (isRepeat(link, node, input, mark)) {
    const isLast = node.replayed?.last === mark.hash
    if (node.replayed?.uncut !== undefined) link.cutEarlier.set(node, isLast || (link.cutEarlier.get(node) ?? false))
    // Only a watcher takes over what another host has left open.
    return isLast && (link.isWatching || !node.isElsewhere) ? "adopt" : "skip"
  }
  keep(link, node, mark)
  if (input.type === "describe") return node.thread
  const thread = readOn(link, node)
  node.replayed = { last: mark.hash }
  return thread
}
