// The one seam between the tree and a store. The core calls its keeper at these points, and never asks which one it
// has. `inMemory` is the default. The other is in `durable/journaled.ts`, which only a store imports.

import type { Translation } from "../adapter-contract.ts"
import type { Input } from "../lifecycle/reduce.ts"
import type { Thread } from "../lifecycle/thread.ts"
import type { SubagentEvent, View } from "../model.ts"
import type { Signal } from "../signal.ts"
import type { KeptItem, StoredChild } from "../transcripts/kept.ts"
import type { Outbox } from "./outbox.ts"
import type { Mark, Node, Root, Source, Tree, TreeLink } from "./tree.ts"

/** A store gives each event its `seq` when it commits. */
export type UnnumberedEvent = Omit<SubagentEvent, "seq">

export interface Keeper {
  // The way of a frame, in order

  /** Gives the signals to apply. `rootId` is the app's own name for the connection's roots. */
  beginFrame(link: TreeLink, frame: Translation, source: Source, rootId: string | undefined): ReadonlyArray<Signal>
  /** Gives the thread to which an input applies, or null for an input that was taken before. */
  admit(node: Node, link: TreeLink, input: Input, source: Source): Thread | null
  /** A root or a visible child has changed. The keeper numbers the event and sends it to subscribers. */
  note(node: Node, event?: UnnumberedEvent): void
  /** Calls `send`, for an item or a turn, once what is stored can no longer change it. */
  tell(node: Node, send: () => void): void
  /** A visible child has a new item in its transcript. Only for an app that keeps transcripts. */
  keepItem(node: Node, item: KeptItem): void

  // Which roots this host has open

  claim(link: TreeLink, thread: Node): void
  leaveThread(thread: Node): void
  leave(link: TreeLink): void
  forget(root: Root): void
  /** Whether the open threads of a connection that ends are left open for the next host. */
  handsOver(link: TreeLink): boolean

  // What is known from before

  /** Whether the root may have children that are yet to be loaded. */
  isLoading(root: Root): boolean
  /** Calls `action` once the present loads are over. */
  afterLoads(action: () => void | Promise<void>): void | Promise<void>
  /** The threads that the end of a shorter replay cut off, and that end anew with this one. */
  cutTooEarly(link: TreeLink, mark: Mark | undefined): ReadonlyArray<Node>
  /** What is put before the id of a new child, if that is taken. */
  qualifierOf(child: Node, root: Root): string
  /** What the store has of a child and its transcript, whether or not its root is loaded. */
  storedChild(id: string): Promise<StoredChild | undefined>
  /** Whether a snapshot may set the next `seq`. */
  mayRestore(): boolean

  // What is noted and not yet committed

  /** The records as subscribers were last told them. */
  view(rootId: string | undefined): View
  isFull(): boolean
  /** Undefined if the connection may read on, and else a promise that resolves when it may. */
  room(link: TreeLink): Promise<void> | undefined
  /** A Stop has come to need this connection's frames. */
  resume(link: TreeLink): void
  flush(): Promise<void>
  /** Calls `action` once every event so far has been sent, or never will be. */
  afterCommits(action: () => void): void
}

/** Keeps nothing beyond the tree itself, so it knows no past, and every event is sent at once. */
export function inMemory(state: { readonly tree: Tree; readonly outbox: Outbox; seq: number }): Keeper {
  const { tree, outbox } = state
  return {
    beginFrame: (_link, { signals }) => signals,
    admit: ({ thread }) => thread,
    note(_node, event) {
      if (event === undefined) return
      const seq = ++state.seq
      if (outbox.events.isHeard) outbox.events.send({ seq, ...event })
    },
    tell: (_node, send) => send(),
    keepItem() {},

    claim() {},
    leaveThread() {},
    leave() {},
    forget() {},
    handsOver: () => false,

    isLoading: () => false,
    afterLoads: (action) => action(),
    cutTooEarly: () => [],
    qualifierOf: ({ scope }) => scope.provider,
    storedChild: async () => undefined,
    mayRestore: () => state.seq === 0,

    view: (rootId) => ({ seq: state.seq, subagents: tree.list({ rootId }) }),
    isFull: () => false,
    room: () => undefined,
    resume() {},
    async flush() {},
    afterCommits: (action) => action(),
  }
}
