// The stored roots that a host lists though it has not loaded them: those from before a restart, and other hosts'.
// While a root is on the shelf, its record and tasks are the stored ones. It leaves once its tree is loaded.

import type { Filter, Rollcall } from "../api.ts"
import { UnknownId } from "../errors.ts"
import type { Json, RootRecord, Task } from "../model.ts"
import { runsElsewhere, taskTakesNoData } from "../projection/input.ts"
import { findNode, makeRoot } from "../projection/membership.ts"
import { scopeFor, type State } from "../projection/state.ts"
import { makeNode, matcherOf, type Node, type Root } from "../projection/tree.ts"
import type { ListedRoot, Position, RootSummary, StoredRoots } from "./journal.ts"
import { isOthers } from "./marks.ts"
import { putFirst } from "./rebase.ts"
import { variants } from "./rows.ts"
import { byStart } from "./stored.ts"

interface Loader {
  /** Whether this host hears of all that happens in a root that it has in memory. */
  readonly isCurrent: (root: Root) => boolean
  readonly want: (thread: Node) => void
}

const isAlike = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b)

export class Shelf implements StoredRoots {
  readonly #state: State
  readonly #limit: number
  readonly #loader: Loader
  readonly #roots = new Map<string, ListedRoot>()
  /** Where each root stands in the list. It keeps its place when it is loaded. */
  readonly #places = new Map<string, number>()
  /** The roots that have left the shelf since the latest read began. */
  #dropped = new Set<string>()

  constructor(state: State, limit: number, loader: Loader) {
    this.#state = state
    this.#limit = limit
    this.#loader = loader
  }

  ids(): ReadonlyArray<string> {
    return [...this.#roots.keys()]
  }

  get(id: string): ListedRoot | undefined {
    return this.#roots.get(id)
  }

  expect(): (roots: ReadonlyArray<ListedRoot>) => void {
    const dropped = (this.#dropped = new Set<string>())
    return (roots) =>
      this.#state.outbox.holding(() => {
        for (const root of roots.toSorted((a, b) => a.ordinal - b.ordinal)) {
          const loaded = this.#state.tree.roots.get(root.record.id)
          if (!dropped.has(root.record.id) && !(loaded && this.#loader.isCurrent(loaded))) this.#put(root)
        }
        const byAge =
          this.#roots.size > this.#limit ? [...this.#roots.values()].sort((a, b) => a.version - b.version) : []
        this.remove(byAge.slice(0, this.#roots.size - this.#limit).map(({ record }) => record.id))
      })
  }

  /** The tree in memory speaks for it from now on. */
  drop(rootId: string): void {
    this.#dropped.add(rootId)
    this.#roots.delete(rootId)
  }

  /** One that was not listed comes after all that were stored by then. */
  loaded(rootId: string, { version }: Position): void {
    this.drop(rootId)
    if (!this.#places.has(rootId)) this.#places.set(rootId, version + 0.5)
  }

  remove(rootIds: Iterable<string>): void {
    const { tree, outbox } = this.#state
    for (const id of rootIds) {
      if (this.#roots.has(id) && !tree.roots.has(id)) outbox.forgotten.send(id)
      this.forget(id)
    }
    outbox.flush()
  }

  forget(rootId: string): void {
    this.drop(rootId)
    this.#places.delete(rootId)
  }

  load({ record, thread: { provider, prefix, id, variant } }: RootSummary): void {
    const state = this.#state
    const loaded = state.tree.roots.get(record.id)
    if (loaded !== undefined && !this.isLoading(record.id) && this.#loader.isCurrent(loaded)) return
    const scope = scopeFor(state, provider, prefix)
    const node = findNode(state, scope, id) ?? makeNode(scope, id)
    if (node.root !== null && (node.root.id !== record.id || node.shown !== null)) {
      const [wanted, other] = [record.id, node.root.id].map((each) => JSON.stringify(each))
      throw new RangeError(
        `${wanted} cannot be loaded while ${other} has a thread with the same id. Forget that first.`,
      )
    }
    scope.nodes.set(id, node)
    if (variant !== undefined) variants.set(node, variant)
    if (node.root === null) makeRoot(state, node, record.id)
    this.#loader.want(node)
    putFirst([node])
  }

  /** While it loads, it has its stored figures, and is at work if its new frames say so. */
  recordOf(id: string): RootRecord | undefined {
    const stored = this.#roots.get(id)
    const own = this.#state.overview.root(id)
    if (stored === undefined || own === undefined) return stored?.record ?? own
    if (!this.isLoading(id) || own.state === "idle" || own.state === stored.record.state) return stored.record
    return this.#amend(stored, { state: own.state })
  }

  records(): ReadonlyArray<RootRecord> {
    const { roots } = this.#state.tree
    const placeOf = (id: string): number => this.#places.get(id) ?? Number.MAX_SAFE_INTEGER
    const ids = [...new Set([...roots.keys(), ...this.#roots.keys()])].sort((a, b) => placeOf(a) - placeOf(b))
    return ids.flatMap((id) => this.recordOf(id) ?? [])
  }

  tasks(filter: Filter = {}): ReadonlyArray<Task> {
    const { rootId } = filter
    const shelved = rootId === undefined ? [...this.#roots.values()] : [this.#roots.get(rootId)]
    const own = this.#state.overview.tasks({ rootId })
    const newer = own.filter((task) => !this.#roots.has(task.rootId) || this.isLoading(task.rootId))
    const keyOf = (task: Task): string => JSON.stringify([task.rootId, task.provider, task.id])
    const known = new Set(newer.map(keyOf))
    const stored = shelved.flatMap((root) => root?.tasks ?? []).filter((task) => !known.has(keyOf(task)))
    return [...stored, ...newer].filter(matcherOf(filter)).sort(byStart)
  }

  isLoading(rootId: string): boolean {
    const root = this.#state.tree.roots.get(rootId)
    return root !== undefined && this.#state.keeper.isLoading(root)
  }

  /** Shows the data that a root's draft has, until the load. */
  showAppData(stored: ListedRoot): void {
    const appData = this.#state.overview.root(stored.record.id)?.appData ?? null
    if (this.#roots.get(stored.record.id) === stored) this.#amend(stored, { appData })
  }

  #amend(stored: ListedRoot, changes: Partial<RootRecord>): RootRecord {
    const record = Object.freeze({ ...stored.record, ...changes })
    this.#roots.set(record.id, { ...stored, record })
    return record
  }

  #put(root: ListedRoot): void {
    const { overview, outbox } = this.#state
    const { id } = root.record
    const before = this.recordOf(id)
    const known = new Map((this.#roots.get(id)?.tasks ?? overview.tasks({ rootId: id })).map((task) => [task.id, task]))
    const record = before !== undefined && isAlike(before, root.record) ? before : Object.freeze(root.record)
    this.#roots.set(id, { ...root, record })
    if (!this.#places.has(id)) this.#places.set(id, root.ordinal)
    for (const task of root.tasks) if (!isAlike(known.get(task.id), task)) outbox.tasks.send(task)
    if (record !== before) outbox.roots.send(record)
  }
}

function notLoaded(id: string, advice: string): UnknownId {
  const error = new UnknownId(id)
  error.message += ` For one that is stored and not loaded, ${advice}.`
  return error
}

const isLoaded = ({ tree }: State, id: string): boolean => tree.has(tree.currentId(id))

/** A shelved root is loaded for it, and the data is applied again on top, as a frame would be. */
function setAppData(rollcall: Rollcall, { tree }: State, shelf: Shelf, id: string, data: Json): void {
  const child = tree.children.get(tree.currentId(id))
  const stored = shelf.get(child?.root?.id ?? id)
  const nodes = child ? [child] : [...(tree.roots.get(id)?.threads ?? [])]
  if (stored === undefined && nodes.length === 0) {
    if (shelf.tasks().some((task) => task.id === id)) throw taskTakesNoData(id)
    throw notLoaded(id, "use `await rollcall.store.setAppData(id, data)`")
  }
  if (nodes.some(isOthers)) throw runsElsewhere(id)
  if (stored !== undefined) {
    const { state, taskCount } = stored.record
    const isAtWork = state === "working" || state === "needs_input" || taskCount > 0
    if (isAtWork && !shelf.isLoading(stored.record.id)) throw runsElsewhere(id)
    shelf.load(stored)
  }
  rollcall.setAppData(id, data)
  if (stored !== undefined && child === undefined) shelf.showAppData(stored)
}

/** The same Rollcall, with the shelved roots beside its own. */
export const withShelf = (rollcall: Rollcall, state: State, shelf: Shelf): Rollcall => ({
  ...rollcall,
  roots: () => shelf.records(),
  root: (id) => shelf.recordOf(id),
  tasks(filter) {
    state.knowsTasks = true
    return shelf.tasks(filter)
  },
  spending(id) {
    const stored = shelf.get(id)?.record.tree
    if (stored === undefined && !isLoaded(state, id)) throw notLoaded(id, "use `await rollcall.store.spending(id)`")
    return stored ?? rollcall.spending(id)
  },
  settled: (id, options) =>
    shelf.get(id) && !isLoaded(state, id)
      ? Promise.reject(notLoaded(id, "resume its root first"))
      : rollcall.settled(id, options),
  // A draft's figures lack all that is stored.
  onRoot: (listener) => rollcall.onRoot((root) => (shelf.isLoading(root.id) ? undefined : listener(root))),
  setAppData: (id, data) => setAppData(rollcall, state, shelf, id, data),
  forget(rootId) {
    if (state.tree.roots.has(rootId)) return rollcall.forget(rootId)
    const isIdle = shelf.get(rootId)?.record.state === "idle"
    if (isIdle) shelf.remove([rootId])
    return isIdle
  },
})
