// How a store tells a frame that it has taken from new work, which may look just the same. Each frame of a replay has
// a mark, and a thread keeps the marks of the frames that it took. They are committed and pruned with its row.

import type { Translation } from "../adapter-contract.ts"
import type { Input } from "../lifecycle/reduce.ts"
import { hasOpenTasks } from "../lifecycle/tasks.ts"
import { initialThread, type Thread, threadWith, withExtras } from "../lifecycle/thread.ts"
import { isRoot, type Mark, type Node, type TreeLink } from "../projection/tree.ts"
import type { Signal } from "../signal.ts"

export const MARK_BYTES = 6
/** Kept among the marks of a thread that is known from more than the saved files of its relatives. */
const FIRSTHAND = 0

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
  readonly uncut?: (Pick<Thread, "life" | "work" | "spend" | "extras"> & { readonly length: number }) | undefined
  /** The hash of the unreadable line that alone made its transcript incomplete. In a longer input it may be whole. */
  readonly torn?: number | undefined
}

/** What replays have left on a thread. */
export interface Trail {
  marks: Marks | undefined
  replayed: Replayed | undefined
}

const trails = new WeakMap<Node, Trail>()

export function trailOf(node: Node): Trail {
  let trail = trails.get(node)
  if (trail === undefined) trails.set(node, (trail = { marks: undefined, replayed: undefined }))
  return trail
}

/** The threads that were loaded with a task that another host has open. */
export const tendedElsewhere = new WeakSet<Node>()

/** Whether another host's recovery is to find its row. */
export const isOthers = (node: Node): boolean => node.isElsewhere || tendedElsewhere.has(node)

const cuts = new WeakMap<TreeLink, Map<Node, boolean>>()

/** The threads that an earlier replay of the same input cut off, and whether this one has met their last frame. */
function cutEarlier(link: TreeLink): Map<Node, boolean> {
  let cut = cuts.get(link)
  if (cut === undefined) cuts.set(link, (cut = new Map()))
  return cut
}

const tears = new WeakMap<TreeLink, Map<number, boolean>>()

/** The lines that were torn in an earlier replay, and whether this one has met them as they were. */
function tornEarlier(link: TreeLink): Map<number, boolean> {
  let torn = tears.get(link)
  if (torn === undefined) tears.set(link, (torn = new Map()))
  return torn
}

/** A set of hashes, at eight bytes each. */
export class Marks {
  #sorted = new Float64Array()
  /** One connection never repeats itself, so what it has added is searched only for another. */
  #added: Array<number> = []
  #adder: TreeLink | null = null
  #unsaved: Array<number> = []
  #offered = 0
  #isFirsthand = false
  /** The connection that found the thread's own file, and whether what was only heard of it is yet to be dropped. */
  retelling: { readonly link: TreeLink; isDue: boolean } | undefined

  get isFirsthand(): boolean {
    return this.#isFirsthand
  }

  hasOthers(link: TreeLink): boolean {
    return this.#sorted.length > 0 || this.#adder !== link
  }

  noteFirsthand(): void {
    if (!this.#isFirsthand) this.#unsaved.push(FIRSTHAND)
    this.#isFirsthand = true
  }

  has(link: TreeLink, hash: number): boolean {
    if (link !== this.#adder && this.#added.length > 0) this.load(this.#added.splice(0))
    let [low, high] = [0, this.#sorted.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#sorted[middle] ?? hash) < hash) low = middle + 1
      else high = middle
    }
    return this.#sorted[low] === hash
  }

  add(link: TreeLink, hash: number): void {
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

/** Of a thread's extras, an end changes only the tasks that are open. */
export function withUncut(replayed: Replayed | undefined, thread: Thread, length: number): Replayed | undefined {
  const { life, work, spend } = thread
  const extras = hasOpenTasks(thread) ? { tasks: thread.extras?.tasks } : undefined
  return replayed && { last: replayed.last, uncut: { life, work, spend, extras, length }, torn: replayed.torn }
}

/** A shorter input cut it off, so it ends anew as this one ends. */
const wasCutTooEarly = (link: TreeLink, node: Node, mark: Mark | undefined): boolean =>
  cutEarlier(link).get(node) === true && (trailOf(node).replayed?.uncut?.length ?? Infinity) < (mark?.length ?? 0)

export const cutTooEarly = (link: TreeLink, mark: Mark | undefined): Array<Node> =>
  [...cutEarlier(link).keys()].filter((node) => wasCutTooEarly(link, node, mark))

/**
 * An adapter may make more of a frame the second time, since it remembers more or finds other files. So the thread
 * whose frame it is keeps the mark too, whatever the frame says, and is asked first, by a signal that says nothing.
 */
export function markFrame(link: TreeLink, mark: Mark, { threadId, signals }: Translation) {
  if (tears.get(link)?.has(mark.hash)) tornEarlier(link).set(mark.hash, true)
  const id = mark.threadId ?? threadId
  const probe: Signal | undefined = id === null ? undefined : { type: "describe", id }
  const frame: FrameMark = { ...mark, probe, isRepeat: false }
  return { mark: frame, signals: probe === undefined ? signals : [probe, ...signals] }
}

function isRepeat(link: TreeLink, node: Node, input: Input, mark: FrameMark): boolean {
  const trail = trailOf(node)
  if (trail.marks?.retelling?.link === link) return false
  if (mark.isUnmarkedRepeat && (isRoot(node) || node.shown?.delivered)) return true
  // A thread that was still hidden at the end of the last replay was not stored, and needs its frames again.
  if (mark.isRepeat && (node.root !== null || input.type === "register")) return true
  return trail.marks?.has(link, mark.hash) ?? false
}

function keep(link: TreeLink, node: Node, { hash, threadId = node.id }: Mark): void {
  const trail = trailOf(node)
  trail.marks ??= new Marks()
  trail.marks.add(link, hash)
  const wasSeenLive = trail.replayed === undefined && node.thread.life !== initialThread.life
  if (threadId === node.id || wasSeenLive) trail.marks.noteFirsthand()
}

/**
 * Once a child's own file has turned up, its relatives' rows say other things of it, and so are no repeats. Its runs
 * cannot be matched with those that an earlier replay only heard of.
 */
function meetOwnFile(link: TreeLink, node: Node): void {
  const trail = trailOf(node)
  const marks = (trail.marks ??= new Marks())
  if (marks.isFirsthand) return
  marks.retelling = { link, isDue: node.shown !== null && trail.replayed !== undefined && marks.hasOthers(link) }
}

/** The thread as it was before the end of its input, if this connection reads on in that input. */
function readOn(link: TreeLink, node: Node): Thread {
  const trail = trailOf(node)
  const uncut = cutEarlier(link).delete(node) ? trail.replayed?.uncut : undefined
  const retelling = trail.marks?.retelling
  if (retelling?.link === link && retelling.isDue) {
    retelling.isDue = false
    const { details, facts, extras } = node.thread
    const blank = threadWith(initialThread, { details, facts })
    return extras?.appData === undefined ? blank : withExtras(blank, { appData: extras.appData })
  }
  if (uncut === undefined) return node.thread
  const torn = trail.replayed?.torn
  const isMended = torn !== undefined && tornEarlier(link).get(torn) === false
  const heard = isMended ? withExtras(node.thread, { isUnheard: undefined }) : node.thread
  const thread = threadWith(heard, { life: uncut.life, work: uncut.work, spend: uncut.spend })
  return uncut.extras === undefined ? thread : withExtras(thread, { tasks: uncut.extras.tasks })
}

/**
 * Gives the thread to which a new input applies, or else what to do in its place: `save` a new mark, `adopt` a thread
 * whose last frame this is, or `skip` it.
 */
export function admit(link: TreeLink, node: Node, input: Input, mark?: FrameMark): Thread | "save" | "adopt" | "skip" {
  const trail = trailOf(node)
  if (!link.isMarked && trail.replayed === undefined) return node.thread
  // A Stop's verdict is a line of the recording, and stands however the input goes on.
  if (input.type === "tick" || (input.type === "end" && input.cause !== "stop_unconfirmed")) {
    // It may be left from a draft, whose thread was not the stored one.
    if (link.isMarked && node.link !== link && !wasCutTooEarly(link, node, mark)) return "skip"
    if (mark === undefined) return node.thread
    const thread = readOn(link, node)
    // Only the input's last line may have been torn by its end.
    const { last, torn } = trail.replayed ?? {}
    const left = last === undefined ? undefined : { last, torn: torn === mark.hash ? torn : undefined }
    trail.replayed = withUncut(left, thread, mark.length)
    return thread
  }
  if (mark === undefined) {
    if (input.type !== "describe") trail.replayed = undefined
    return node.thread
  }
  if (input === mark.probe) {
    mark.isRepeat = trail.marks?.has(link, mark.hash) ?? false
    if (mark.isRepeat || mark.isUnmarkedRepeat) return "skip"
    if (mark.threadId === node.id) meetOwnFile(link, node)
    keep(link, node, mark)
    // A draft is done over only where the stored state differs, and a saved root may never get a signal.
    if (isRoot(node) && node.thread.life.phase === "pending") trail.replayed = { last: mark.hash }
    return "save"
  }
  if (isRepeat(link, node, input, mark)) {
    const torn = trail.replayed?.torn
    if (torn !== undefined) tornEarlier(link).set(torn, torn === mark.hash || (tornEarlier(link).get(torn) ?? false))
    const isLast = trail.replayed?.last === mark.hash
    if (trail.replayed?.uncut !== undefined) cutEarlier(link).set(node, isLast || (cutEarlier(link).get(node) ?? false))
    // Only a watcher takes over what another host has left open.
    return isLast && (link.isWatching || !isOthers(node)) ? "adopt" : "skip"
  }
  keep(link, node, mark)
  if (input.type === "describe") return node.thread
  const thread = readOn(link, node)
  // No adapter has read the line, so it has no probe, and is none of the thread's own.
  const isTear = input.type === "unheard" && mark.isRepeat === undefined
  const last = (isTear ? trail.replayed?.last : undefined) ?? mark.hash
  trail.replayed = isTear && !thread.extras?.isUnheard ? { last, torn: mark.hash } : { last }
  return thread
}
