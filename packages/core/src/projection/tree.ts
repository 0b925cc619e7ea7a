import type { Filter } from "../api.ts"
import { addTokens, noTokens } from "../lifecycle/tokens.ts"
import type { Status, Subagent, Usage } from "../model.ts"
import { holdsUpTree, isAtWork, isUnsettled, type Node, type Root } from "./nodes.ts"

const recordsOf = (nodes: Iterable<Node>): Array<Subagent> => {
  const records: Array<Subagent> = []
  for (const { shown } of nodes) if (shown !== null) records.push(shown.record)
  return records
}

/** The visible roots and children, by their public ids. Nothing here recurses, so any depth works. */
export class Tree {
  readonly roots = new Map<string, Root>()
  /** In the order in which they became visible, so parents first. */
  readonly children = new Map<string, Node>()
  /** The children that a store has renamed, by the ids that the app may have kept. */
  readonly renamed = new Map<string, Node>()
  nextPosition = 0
  #all: ReadonlyArray<Subagent> | null = null

  changed(): void {
    this.#all = null
  }

  rootNamed(id: string): Root {
    const root = this.roots.get(id) ?? {
      id,
      threads: new Set(),
      children: [],
      busyCount: 0,
      ambientCount: 0,
      isPartial: false,
    }
    this.roots.set(id, root)
    return root
  }

  /** What is listed under an id comes before a child that once had it. */
  currentId(id: string): string {
    return this.renamed.size === 0 || this.has(id) ? id : (this.renamed.get(id)?.shown?.record.id ?? id)
  }

  has(id: string): boolean {
    return this.children.has(id) || this.roots.has(id)
  }

  get(id: string): Subagent | undefined {
    return this.children.get(id)?.shown?.record
  }

  list({ rootId, provider, status }: Filter = {}): ReadonlyArray<Subagent> {
    const all =
      rootId === undefined
        ? (this.#all ??= Object.freeze(recordsOf(this.children.values())))
        : recordsOf(descend(this.roots.get(rootId)?.children ?? []))
    if (provider === undefined && status === undefined) return all
    const statuses: ReadonlyArray<Status> | undefined = typeof status === "string" ? [status] : status
    return all.filter(
      (subagent) =>
        (provider === undefined || subagent.provider === provider) && (statuses?.includes(subagent.status) ?? true),
    )
  }

  childrenOf(id: string): ReadonlyArray<Subagent> {
    return recordsOf(this.children.get(id)?.shown?.children ?? this.roots.get(id)?.children ?? [])
  }

  /** A child with its descendants, or the children of a root with theirs. Parents come first. */
  nodesUnder(id: string): Array<Node> {
    const child = this.children.get(id)
    return descend(child === undefined ? (this.roots.get(id)?.children ?? []) : [child])
  }

  subtree(id: string): ReadonlyArray<Subagent> {
    return recordsOf(this.nodesUnder(id))
  }

  /** `mayLackChildren`: not all that belongs under it is known to be listed. */
  subtreeUsage(id: string, mayLackChildren: boolean): Usage {
    const usages = this.subtree(id).map(({ usage }) => usage)
    const incompleteReason =
      usages.find(({ complete }) => !complete)?.incompleteReason ?? (mayLackChildren ? "partly_reported" : null)
    return { ...usages.reduce(addTokens, noTokens), complete: incompleteReason === null, incompleteReason }
  }

  rootOf(id: string): Root | undefined {
    return this.children.get(id)?.root ?? this.roots.get(id)
  }

  /** What keeps a tree from being settled. A root counts its busy threads, so it stands for them all. */
  blockersOf(id: string): Array<Node | Root> {
    const child = this.children.get(id)
    if (child !== undefined)
      return this.nodesUnder(id).filter((node) => (node === child ? isUnsettled : holdsUpTree)(node))
    const root = this.roots.get(id)
    const own = root !== undefined && isAtWork(root) ? [root] : []
    return root?.mount === undefined ? own : [...own, ...this.nodesUnder(id).filter(holdsUpTree)]
  }

  isSettled(id: string): boolean {
    const child = this.children.get(id)
    if (child === undefined) return this.roots.has(id) && this.blockersOf(id).length === 0
    return !isUnsettled(child) && this.blockersOf(id).length === 0
  }
}

function descend(tops: ReadonlyArray<Node>): Array<Node> {
  const nodes = [...tops]
  for (const node of nodes) for (const child of node.shown?.children ?? []) nodes.push(child)
  return nodes
}
