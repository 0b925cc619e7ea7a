// The mutable frame around the lifecycle's immutable threads: a node for each, its connection, its root, and the
// tree that users query.

import type { Control, ThreadRef, TranscriptSource } from "../adapter-contract.ts"
import type { Filter, StopVerdict } from "../api.ts"
import { IdMap } from "../id-map.ts"
import type { Identity } from "../lifecycle/record.ts"
import { withUnsplit, usageFrom } from "../lifecycle/spend.ts"
import type { Arrival, CutOffCause } from "../lifecycle/status.ts"
import { initialThread, noTokens, type Thread } from "../lifecycle/thread.ts"
import { addTokens } from "../lifecycle/tokens.ts"
import type { BoundedMemory } from "../memory.ts"
import type { Abilities, Item, Status, Subagent, Thought, Usage } from "../model.ts"
import { diagnosticMasker } from "../secrets/mask.ts"

/** Threads are keyed by provider, prefix and id, never by connection, so a resumed session lists no child twice. */
export interface Scope {
  readonly provider: string
  readonly prefix: string
  readonly nodes: Map<string, Node>
  /** Restored links come first, for new connections to take over. */
  readonly links: Set<TreeLink>
  /** Registered threads, by the id of the parent that is not visible yet. */
  readonly heldUnder: Map<string, Set<Node>>
  readonly memory: BoundedMemory
  /** Threads that were still waiting for registration when their connection ended. */
  readonly leftovers: Waitlist
  /** Until then, its leftovers are kept for a root that is yet to come. */
  hasForgottenRoot: boolean
  /** Its children's ids have the form `ROOT:ID`, and each is listed as `ID` unless that is taken. */
  hasLongIds: boolean
}

/** Where a frame stands in a replay, by which a store tells a frame that it has taken from new work. */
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

/** Where and when a change came from. */
export interface Source extends Arrival {
  readonly line: number | null
  /** The keeper may add to it. */
  mark?: Mark | undefined
}

/** How open threads are ended when nothing more can be learned of them. */
export interface CutOff {
  readonly cause: CutOffCause
  readonly detail: string | null
  readonly at: number | null
  /** For the end of a replay into a store. */
  readonly mark?: Mark | undefined
}

/** A connection's share of the state. */
export interface TreeLink {
  readonly scope: Scope
  readonly memory: BoundedMemory
  readonly waitlist: Waitlist
  /** The threads that this connection last spoke of, and that are open or in a grace. */
  readonly unsettled: Set<Node>
  readonly inGrace: Set<Node>
  /** No grace ends before this time. */
  nextDue: number
  latestWire: number | null
  /** False once ended, and for a restored link that no connection has taken over. */
  isAttached: boolean
  /** Its threads run elsewhere, and outlive this host. */
  isWatching: boolean
  end: CutOff | null
  control: Control | null
  /** Whether it is a replay into a store, whose frames have marks. */
  isMarked: boolean
  /** Hides secrets in what its provider says. */
  mask: (text: string) => string
  /** The roots of which it has said that a timer will wake them. */
  timed?: Set<Node>
  /** The children whose records say that something can be asked through it. */
  able?: Set<Node>
  /** Since when it has been read with no pause of our own. Infinity during one. */
  readsSince: number
  transcriptSource: TranscriptSource | undefined
  /** How many Stops wait for its frames. */
  stopCount: number
  /** Sets its timer anew, after a grace was begun from outside the connection. */
  setAlarm: (() => void) | null
  /** Tells its recorder. */
  onVerdict: ((verdict: StopVerdict) => void) | null
  /** Called for a child of its own that became visible, and for a root of its own that changed. */
  onRevealed: ((child: Node) => void) | null
  onRootMoved: ((root: Node) => void) | null
}

/** All that is listed under one root id. Several root threads may share it. */
export interface Root {
  readonly id: string
  readonly threads: Set<Node>
  readonly children: Array<Node>
  busyCount: number
  /** How many of those do not keep it from settling. */
  ambientCount: number
  /** It came back after `forget`, without the children that it had. */
  isPartial: boolean
  /** The subagent under which its children are listed, in that one's tree. */
  mount?: Node
  /** Whether a root was ever mounted in it. */
  hasMounts?: boolean
}

export interface Node {
  readonly id: string
  readonly scope: Scope
  thread: Thread
  /** The provider's id of the parent, once registered. */
  parentId: string | null
  /** Set for a root thread and for a visible child. */
  root: Root | null
  /** Set for a visible child. */
  shown: Shown | null
  /** The connection that ends it, while it has not settled. */
  link: TreeLink | null
  /** The connection that last spoke of it, through which it can be asked. */
  home: TreeLink | null
  /** For a root: the thread as it was when its turn was last told. */
  toldTurn: Thread | null
  waitlist: Waitlist | null
  /** Whether it counts in its root's `busyCount`. */
  isBusy: boolean
  /** A store says that another host keeps it open. That counts in `busyCount` too. */
  isElsewhere: boolean
  /** Whether it counts in `ambientCount` as well. */
  isAmbient: boolean
  /** Loaded from a snapshot, and named by no frame since. */
  isRestored: boolean
  /** What it did before it was visible, kept only while someone listens. */
  earlyItems: Array<NewItem> | null
  /** When it last showed work. Its record may lag behind. */
  activeAt: number | null
}

export interface NewItem {
  readonly item: Item | Thought
  readonly at: number
  /** The run that the thread was in, and the run that the item is from. */
  readonly run: number
  readonly ownRun: number
  /** It came as a thought, which `onItem` is not told of. */
  readonly isThought: boolean
  /** As `KeptItem.ordinal`. */
  readonly ordinal: number
}

export interface Shown {
  /** Rises in the order in which children are listed. */
  readonly position: number
  readonly parent: Node
  /** Its root thread, so that nothing need climb a long chain for each of its children. */
  readonly top: Node
  children: Array<Node>
  record: Subagent
  /** With a store: the record of the latest event that was committed. */
  delivered: Subagent | null
  /** The thread that `record` was made from. */
  published: Thread
}

/** Threads that are not visible, oldest first. */
export class Waitlist {
  readonly nodes = new Set<Node>()
  // A fresh iterator would walk past every deleted entry again, which makes a long run of evictions quadratic.
  #cursor: Iterator<Node, undefined> | null = null
  #evicting: Node | undefined

  add(node: Node): void {
    node.waitlist?.delete(node)
    node.waitlist = this
    this.nodes.add(node)
  }

  delete(node: Node): void {
    node.waitlist = null
    this.nodes.delete(node)
    if (node !== this.#evicting) this.#cursor = null
  }

  /** The caller deletes it. */
  oldest(): Node | undefined {
    this.#cursor ??= this.nodes.values()
    this.#evicting = this.#cursor.next().value
    return this.#evicting
  }
}

export const makeNode = (scope: Scope, id: string, thread: Thread = initialThread): Node => ({
  id,
  scope,
  thread,
  parentId: null,
  root: null,
  shown: null,
  link: null,
  home: null,
  toldTurn: null,
  waitlist: null,
  isBusy: false,
  isElsewhere: false,
  isAmbient: false,
  isRestored: false,
  earlyItems: null,
  activeAt: null,
})

export const makeScope = (provider: string, prefix: string, memory: BoundedMemory): Scope => ({
  provider,
  prefix,
  nodes: new IdMap(),
  links: new Set(),
  heldUnder: new Map(),
  memory,
  leftovers: new Waitlist(),
  hasForgottenRoot: false,
  hasLongIds: false,
})

export const makeLink = (scope: Scope, memory: BoundedMemory): TreeLink => ({
  scope,
  memory,
  waitlist: new Waitlist(),
  unsettled: new Set(),
  inGrace: new Set(),
  nextDue: Infinity,
  latestWire: null,
  isAttached: false,
  isWatching: false,
  end: null,
  control: null,
  isMarked: false,
  mask: diagnosticMasker(),
  readsSince: -Infinity,
  transcriptSource: undefined,
  stopCount: 0,
  setAlarm: null,
  onVerdict: null,
  onRevealed: null,
  onRootMoved: null,
})

export const isRoot = (node: Node): boolean => node.root !== null && node.shown === null

export const isUnsettled = (node: Node): boolean => node.isBusy || node.isElsewhere

/** An ambient child holds up only a wait for that very child. */
export const holdsUpTree = (node: Node): boolean => isUnsettled(node) && !node.isAmbient

export const isAtWork = (root: Root): boolean => root.busyCount > root.ambientCount

/** The root thread that a visible thread descends from. */
export const topOf = (node: Node): Node => node.shown?.top ?? node

/** Roots first, then children as they are listed, so parents first. */
export const asListed = (nodes: Iterable<Node>): Array<Node> =>
  [...nodes].sort((a, b) => (a.shown?.position ?? -1) - (b.shown?.position ?? -1))

/** The connection that would have ended it no longer will. */
export function leaveLink(node: Node): void {
  node.link?.unsettled.delete(node)
  node.link?.inGrace.delete(node)
  node.link = null
}

export const publicIdOf = (node: Node): string => node.shown?.record.id ?? node.scope.prefix + node.id

/** The root in whose record a thread counts. That of a mounted root is its subagent's. */
export const listedRootOf = ({ root }: Node): Root | null => root?.mount?.root ?? root

/** The connection through which a child can be reached: its own, or that on which its root was resumed. */
export function linkForInput(node: Node): TreeLink | null {
  const link = node.home?.isAttached ? node.home : topOf(node).home
  return link?.isAttached && link.scope === node.scope ? link : null
}

const [NEITHER, STOP, SEND, BOTH] = [
  Object.freeze({ stop: false, send: false }),
  Object.freeze({ stop: true, send: false }),
  Object.freeze({ stop: false, send: true }),
  Object.freeze({ stop: true, send: true }),
]

/** The same two answers always give the same object. */
export const abilities = (stop: boolean, send: boolean): Abilities =>
  send ? (stop ? BOTH : SEND) : stop ? STOP : NEITHER

export function abilitiesOf(node: Node): Abilities {
  const { life, facts } = node.thread
  const mayBeOpen = life.end === null || life.end.cause === "stop_unconfirmed"
  // The host that runs it is asked through the store.
  const canAsk = node.isElsewhere || Boolean(node.home?.isAttached && node.home.control)
  const canSend = facts?.takesInput === true && !node.isElsewhere && linkForInput(node)?.control?.send !== undefined
  return abilities(mayBeOpen && canAsk && facts?.takesStop !== false, canSend)
}

/** It has the provider of the child's connection in place of its tier's. */
export function identityOf(node: Node, { record }: Shown): Identity {
  const { id, parentId, rootId, origin } = record
  const { provider } = node.scope
  return { id, parentId, rootId, provider, origin, can: abilitiesOf(node), lastActivityAt: node.activeAt }
}

export const refOf = ({ id, parentId, thread: { life, willWake } }: Node): ThreadRef => ({
  id,
  parentId,
  runKey: life.key,
  mayBeOpen: life.phase !== "reported",
  ...(willWake && { willWake }),
})

/** The provider name of the connection through which the app reports children of its own. */
export const APP = "app"

export const isAppOwned = (node: Node): boolean => node.scope.provider === APP

const recordsOf = (nodes: Iterable<Node>): Array<Subagent> => {
  const records: Array<Subagent> = []
  for (const { shown } of nodes) if (shown !== null) records.push(shown.record)
  return records
}

export function matcherOf({ provider, status }: Filter): (record: Pick<Subagent, "provider" | "status">) => boolean {
  const statuses: ReadonlyArray<Status> | undefined = typeof status === "string" ? [status] : status
  return (record) =>
    (provider === undefined || record.provider === provider) && (statuses?.includes(record.status) ?? true)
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
    return provider === undefined && status === undefined ? all : all.filter(matcherOf({ provider, status }))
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
    const unsplit = usages.reduce((sum, { unsplitTokens = 0 }) => sum + unsplitTokens, 0)
    return withUnsplit(usageFrom(usages.reduce(addTokens, noTokens), incompleteReason), unsplit)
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

/** Whether the subtree of a root or a child may have more children than are listed. */
export function mayLackChildren(tree: Tree, id: string): boolean {
  const nodes = [...(tree.roots.get(id)?.threads ?? []), ...tree.nodesUnder(id)]
  if ([...(tree.rootOf(id)?.threads ?? []), ...nodes].some(({ thread }) => thread.facts?.hidesChildren)) return true
  const lacked = nodes.flatMap(({ thread }) => thread.lacks ?? [])
  if (lacked.length === 0) return false
  const listed = new Set(nodes.flatMap((node) => [node.id, node.thread.details.spawnCallId]))
  return lacked.some((callId) => callId === "" || !listed.has(callId))
}
