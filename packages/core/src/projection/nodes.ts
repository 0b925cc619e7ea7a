// The projection's mutable frame around the lifecycle's immutable threads.

import type { Control, ThreadRef } from "../control.ts"
import type { CutOffCause } from "../lifecycle/rules.ts"
import type { Mark, Marks, Replayed } from "../durable/marks.ts"
import type { Identity } from "../lifecycle/record.ts"
import { initialThread, type Thread } from "../lifecycle/thread.ts"
import type { Item, Subagent } from "../model.ts"
import { diagnosticMasker } from "../secrets/mask.ts"
import type { StopVerdict } from "../tap.ts"
import type { BoundedMemory } from "./memory.ts"

/** Threads are keyed by provider, prefix and id, never by connection, so a resumed session lists no child twice. */
export interface Scope {
  readonly provider: string
  readonly prefix: string
  readonly nodes: Map<string, Node>
  /** Restored links come first, for new connections to take over. */
  readonly links: Set<Link>
  /** Registered threads, by the id of the parent that is not visible yet. */
  readonly heldUnder: Map<string, Set<Node>>
  readonly memory: BoundedMemory
  /** Threads that were still waiting for registration when their connection ended. */
  readonly leftovers: Waitlist
  /** Until then, its leftovers are kept for a root that is yet to come. */
  hasForgottenRoot: boolean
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
export interface Link {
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
  /** The threads that an earlier replay of the same input cut off, and whether this one has met their last frame. */
  readonly cutEarlier: Map<Node, boolean>
  /** Hides secrets in what its provider says. */
  mask: (text: string) => string
  /** The roots of which it has said that a timer will wake them. */
  timed?: Set<Node>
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
  link: Link | null
  /** The connection that last spoke of it, through which it can be asked. */
  home: Link | null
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
  marks: Marks | undefined
  replayed: Replayed | undefined
  /** What it did before it was visible, kept only while someone listens. */
  earlyItems: Array<{ readonly run: number; readonly at: number; readonly item: Item }> | null
}

export interface Shown {
  /** Rises in the order in which children are listed. */
  readonly position: number
  readonly parent: Node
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
  marks: undefined,
  replayed: undefined,
  earlyItems: null,
})

export const makeScope = (provider: string, prefix: string, memory: BoundedMemory): Scope => ({
  provider,
  prefix,
  nodes: new Map(),
  links: new Set(),
  heldUnder: new Map(),
  memory,
  leftovers: new Waitlist(),
  hasForgottenRoot: false,
})

export const makeLink = (scope: Scope, memory: BoundedMemory): Link => ({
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
  cutEarlier: new Map(),
  mask: diagnosticMasker(),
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
export function topOf(node: Node): Node {
  let top = node
  while (top.shown !== null) top = top.shown.parent
  return top
}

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

/** The part of a child's record that never changes, with the provider of its connection in place of its tier's. */
export function identityOf({ scope }: Node, { record }: Shown): Identity {
  const { id, parentId, rootId, origin } = record
  return { id, parentId, rootId, provider: scope.provider, origin }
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
