// What the core and a durable store agree on. The core knows no database.

import type { RootRecord, Subagent, SubagentEvent, Task } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import type { KeptItem } from "../transcripts/kept.ts"

export interface ThreadKey {
  readonly provider: string
  readonly prefix: string
  /** The provider's id. */
  readonly id: string
  /** Tells it from a thread of another root that was stored under the same three first. */
  readonly variant?: string | undefined
}

/** A root thread or a visible child, with all that is needed to carry on with it. */
export interface ThreadRow extends ThreadKey {
  readonly rootId: string
  /** Null for a root. */
  readonly record: Subagent | null
  /** Open, or in a grace: if its writer dies, recovery must end it. */
  readonly isBusy: boolean
  /** It runs elsewhere, so its writer's death does not end it. */
  readonly isWatched?: boolean | undefined
  /** It has an open task or a timer, which end with its writer and keep nothing from settling. */
  readonly isTended?: boolean | undefined
  /** Set if it has tasks, open or ended: whether its writer can stop one. */
  readonly tasks?: "listed" | "stoppable" | undefined
  /** For a root of `createRootUnder`: the subagent whose work it does, and that one's root. */
  readonly mount?: { readonly rootId: string; readonly subagentId: string } | undefined
  /** In a batch, the new items of its transcript, in order. They replace those from the same place on. */
  readonly items?: ReadonlyArray<KeptItem> | undefined
  /** In a batch: it is written only if the store lacks this root thread, whose own row comes in a later batch. */
  readonly isStandIn?: boolean | undefined
  /** Its lifecycle state, as JSON text. */
  readonly state: string
  /** Rises each time that the row is written. In a batch, the latest of another host's that this one has seen. */
  readonly version?: number | undefined
  /** In a batch, the marks that are new; in a load, all. See `marks.ts`. */
  readonly marks?: ReadonlyArray<number> | undefined
}

export interface StoredRow extends ThreadRow {
  /** Busy, and last written by another host. */
  readonly isElsewhere?: boolean | undefined
  /** Tended, and last written by another host. */
  readonly isTendedElsewhere?: boolean | undefined
  /** Its record says that something can be asked of it, and another host last wrote it. */
  readonly isAbleElsewhere?: boolean | undefined
}

/** A stored child, for its transcript. */
export interface ChildRows {
  /** Its row, and then those of the subagents above it. It is empty for the id of a root. */
  readonly line: ReadonlyArray<ThreadRow>
  readonly items: ReadonlyArray<KeptItem>
}

/** What a root's rows come to. A store keeps it, so that it can list a root without reading its tree. */
export interface RootSummary {
  readonly record: RootRecord
  /** The root thread that has the app's data, or is to get it. */
  readonly thread: ThreadKey
}

export interface ListedRoot extends RootSummary {
  readonly tasks: ReadonlyArray<Task>
  /** The `version` of its first row, and of its latest. */
  readonly ordinal: number
  readonly version: number
}

/** The stored roots that a host lists without having loaded them. */
export interface StoredRoots {
  readonly ids: () => ReadonlyArray<string>
  /** Theirs and the loaded roots'. Unlike the app's own call, it does not make a Stop wait for tasks. */
  readonly tasks: () => ReadonlyArray<Task>
  /** Call it before a read, and its result after. What this host has loaded or written in between is passed over. */
  readonly expect: () => (roots: ReadonlyArray<ListedRoot>) => void
  readonly remove: (rootIds: Iterable<string>) => void
  /** Begins to load a root with no connection, so that the app can change it. */
  readonly load: (root: RootSummary) => void
}

/** How far a store had got: its latest `seq`, and how many rows it had written. */
export interface Position {
  readonly seq: number
  readonly version: number
}

/** Every row of some trees, parents first. */
export interface Trees {
  readonly position: Position
  readonly rows: ReadonlyArray<StoredRow>
}

/** A loaded root in which another host has something open. */
export interface Followed {
  readonly rootId: string
  readonly after: Position
}

/** What other hosts have written to followed roots. */
export interface News extends Trees {
  readonly events: ReadonlyArray<SubagentEvent>
  /** The roots in which they still have something open. */
  readonly openRootIds: ReadonlyArray<string>
  /** Those in which they have a child that something can be asked of. */
  readonly ableRootIds?: ReadonlyArray<string> | undefined
}

/** A row of a batch that would overwrite what another root or another host has stored. */
export interface Taken {
  /** Its place in the batch's rows. */
  readonly index: number
  readonly isKeyTaken: boolean
  readonly isIdTaken: boolean
  /** The same thread, as another host has written it since this one last saw it. */
  readonly newer?: StoredRow | undefined
}

/** One transaction's worth. Each row is its thread as of the batch's last event. Parents come first. */
export interface Batch {
  readonly events: ReadonlyArray<UnnumberedEvent>
  readonly rows: ReadonlyArray<ThreadRow>
  /** The roots that this host no longer has open. */
  readonly closedRootIds?: ReadonlyArray<string> | undefined
  /** Of the roots that this host knows whole. Each holds unless another host has written to its root after `seen`. */
  readonly summaries?: ReadonlyArray<RootSummary & { readonly seen: number }> | undefined
  /** What is kept of each transcript. */
  readonly transcriptBytes?: number | undefined
}

/** A root that has shown itself, under the `rootId` that it has unless the store knows better. */
export interface WantedRoot extends ThreadKey {
  readonly rootId: string
}

/** A store's hold on one Rollcall. While it lasts, subscribers get an event only once it is `committed`. */
export interface Journal {
  /** Events and items that are not committed, and frames that are kept until a root is loaded. */
  readonly size: number
  /** More waits than may be kept. */
  readonly isOverflowing: boolean
  /** What has changed since the last batch, or null. Only one batch may be out at a time. */
  readonly take: () => Batch | null
  /** The last batch was a part of what had changed. Until `take` has given the rest, a batch counts as out. */
  readonly hasRest: boolean
  /** The batch that is out was stored, and its events numbered from `firstSeq`. `news` was read after that. */
  readonly committed: (firstSeq: number, news?: News) => void
  /** The batch that is out was not stored. It comes again, with these renamed, insisted on or left out. */
  readonly refused: (taken: ReadonlyArray<Taken>) => void
  /** The roots whose stored trees must be `loaded` before their changes can be taken. */
  readonly wanted: () => ReadonlyArray<WantedRoot>
  /** Gives the trees of what `wanted` gave, while no batch is out. Most roots are new, and have no rows. */
  readonly loaded: (roots: ReadonlyArray<WantedRoot>, trees: Trees) => void
  /** Whether this is a root of `createRootUnder`, in which no other host works. */
  readonly isMounted: (rootId: string) => boolean
  readonly followed: () => ReadonlyArray<Followed>
  /** Gives the news of what `followed` gave, while no batch is out. */
  readonly heard: (news: News) => void
  readonly storedRoots: StoredRoots
  /** While no batch is out: false if the root is at work here. Else its changes wait, until it is `deleted` or loaded again. */
  readonly mayDelete: (rootId: string) => boolean
  readonly deleted: (rootId: string) => void
  /** The store cannot go on. The tree carries on in memory, and says so. */
  readonly failed: (error: Error) => void
  /** The store takes no more. Only a change that is too late for it makes that a failure. */
  readonly closed: (error: Error) => void
}

export interface JournalOptions {
  /** The store's latest `seq`. */
  readonly seq: number
  /** There is something to `take` or to load. It is called often, and must only schedule the work. */
  readonly wake: () => void
  readonly childRows?: ((id: string) => Promise<ChildRows | undefined>) | undefined
  /** The most roots that `storedRoots` holds. */
  readonly listedRoots?: number | undefined
}
