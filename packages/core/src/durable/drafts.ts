// `push` is synchronous and a database is not. So a root's frames are applied at once, as a draft, while its stored
// tree loads: tags, Stop and budgets need no database. Only what is stored and told of it waits. Its inputs are kept,
// and `rebase.ts` applies them again if the store knew more.

import type { Input } from "../lifecycle/reduce.ts"
import type { Thread } from "../lifecycle/thread.ts"
import type { Subagent } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import type { State } from "../projection/state.ts"
import type { Node, Root, Source, TreeLink } from "../projection/tree.ts"
import type { KeptItem } from "../transcripts/kept.ts"
import type { Claims } from "./claims.ts"
import type { StoredRow } from "./journal.ts"
import { type Trail, trailOf } from "./marks.ts"

/** A thread as it was before its first kept input. */
export interface Base extends Trail, Pick<Node, "parentId" | "isBusy" | "isElsewhere" | "link"> {
  readonly thread: Thread
  record: Subagent | null
}

export function asItStands(node: Node): Base {
  const { thread, parentId, isBusy, isElsewhere, link, shown } = node
  const { marks, replayed } = trailOf(node)
  return { thread, parentId, isBusy, isElsewhere, link, marks, replayed, record: shown?.record ?? null }
}

export interface KeptInput {
  readonly node: Node
  readonly base: Base
  readonly link: TreeLink
  readonly input: Input
  /** The inputs of one frame share it. */
  readonly source: Source
}

export interface Change {
  readonly node: Node
  readonly event: UnnumberedEvent
  /** The thread that the event tells of, where that is known. */
  readonly thread?: Thread | undefined
  /** It is of a stored child, and came from no input: only its `can` has changed, as its root was resumed. */
  readonly isAside?: boolean
}

export interface Draft {
  readonly root: Root
  /** Its root threads that are to be loaded. */
  readonly wanted: Set<Node>
  readonly aliases: Map<Node, Node>
  readonly nodes: Set<Node>
  readonly changes: Array<Change>
  /** Items and turns. */
  readonly untold: Array<{ readonly node: Node; readonly tell: () => void }>
  readonly waiters: Array<() => void>
}

/** What the parts of a ledger know of it. */
export interface Uncommitted {
  readonly drafts: Drafts
  readonly claims: Claims
  readonly size: number
  note(node: Node, event?: UnnumberedEvent, thread?: Thread): void
  keep(node: Node, item: KeptItem): void
  isAhead(node: Node): boolean
  load(row: StoredRow): Node | undefined
}

export class Drafts {
  readonly #state: State
  readonly #drafts = new Map<Root, Draft>()
  readonly #bases = new Map<Node, Base>()
  #inputs: Array<KeptInput> = []
  #frameCount = 0
  #changeCount = 0

  constructor(state: State) {
    this.#state = state
  }

  /** Most frames make one change, and are counted once. */
  get size(): number {
    return Math.max(this.#frameCount, this.#changeCount)
  }

  all(): Array<Draft> {
    return [...this.#drafts.values()]
  }

  of({ root }: Node): Draft | undefined {
    return root === null || this.#drafts.size === 0 ? undefined : this.#drafts.get(root)
  }

  has(root: Root): boolean {
    return this.#drafts.has(root)
  }

  baseOf(node: Node): Base | undefined {
    return this.#bases.size === 0 ? undefined : this.#bases.get(node)
  }

  /** The thread is back at its base, and its kept inputs count no more. */
  undone(node: Node): void {
    this.#bases.delete(node)
  }

  /** Until it is finished, the root has not settled: the store may know of children that are open. */
  want(thread: Node, root: Root): void {
    if (!this.#drafts.has(root)) {
      const lists = { changes: [], untold: [], waiters: [] }
      this.#drafts.set(root, { root, wanted: new Set(), aliases: new Map(), nodes: new Set(), ...lists })
      root.busyCount++
    }
    this.#drafts.get(root)?.wanted.add(thread)
  }

  alias(alias: Node, thread: Node): void {
    this.of(thread)?.aliases.set(alias, thread)
  }

  /** A thread that has not registered may turn out to be a stored child. */
  log(link: TreeLink, node: Node, input: Input, source: Source): void {
    if (this.#drafts.size === 0 || (node.root !== null && !this.#drafts.has(node.root))) return
    const base = this.#bases.get(node) ?? { ...asItStands(node), marks: trailOf(node).marks?.copy() }
    this.#bases.set(node, base)
    if (this.#inputs.at(-1)?.source !== source) this.#frameCount++
    this.#inputs.push({ node, base, link, input, source })
  }

  /** Takes a change, if it is of a draft. */
  takes(node: Node, event: UnnumberedEvent | undefined, thread: Thread | undefined): boolean {
    const draft = this.of(node)
    if (draft === undefined) {
      if (this.#bases.size > 0) this.#bases.delete(node)
      return false
    }
    draft.nodes.add(node)
    if (event === undefined) return true
    draft.changes.push({ node, event, thread, isAside: Boolean(node.shown?.delivered) && !this.#bases.has(node) })
    this.#changeCount++
    return true
  }

  /** Takes an item or a turn, if the store may yet change it. */
  holds(node: Node, tell: () => void): boolean {
    const draft = this.of(node)
    const isKnown = node.shown === null ? !draft?.wanted.has(node) : node.shown.delivered !== null
    if (draft === undefined || isKnown) return false
    draft.untold.push({ node, tell })
    return true
  }

  /** The kept inputs, in order, by what `groupOf` says of their threads. */
  inputsBy<Group>(groupOf: (node: Node) => Group | undefined): Map<Group, Array<KeptInput>> {
    const groups = new Map<Group, Array<KeptInput>>()
    for (const kept of this.#inputs) {
      const group = this.#bases.get(kept.node) === kept.base ? groupOf(kept.node) : undefined
      if (group !== undefined && !groups.get(group)?.push(kept)) groups.set(group, [kept])
    }
    return groups
  }

  /** Resolves once the present drafts are finished. It never rejects. */
  finished(): Promise<unknown> {
    return Promise.all(this.all().map(({ waiters }) => new Promise<void>((resolve) => waiters.push(resolve))))
  }

  /** From here on, the root's changes go to the store. The caller sees to those that the draft holds. */
  finish({ root, changes, waiters }: Draft): void {
    this.#drafts.delete(root)
    this.#changeCount -= changes.length
    // Listeners were not told of its record while it loaded.
    const sums = this.#state.overview.context.sums.get(root)
    if (sums !== undefined) sums.told = undefined
    this.#state.overview.noteRoot(root)
    if (--root.busyCount === root.ambientCount) this.#state.calmed.push(root)
    for (const resolve of waiters) resolve()
  }

  /** Lets go of the inputs that no draft can need any more. */
  tidy(): void {
    for (const node of this.#bases.keys()) {
      const isNeeded = node.root === null ? this.#drafts.size > 0 && node.waitlist !== null : this.has(node.root)
      if (!isNeeded) this.#bases.delete(node)
    }
    this.#inputs = this.#inputs.filter(({ node, base }) => this.#bases.get(node) === base)
    this.#frameCount = new Set(this.#inputs.map(({ source }) => source)).size
  }
}
