// What the core and a durable store agree on. The core knows no database.

import type { Subagent, SubagentEvent } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"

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
}

/** A root that has shown itself, under the `rootId` that it has unless the store knows better. */
export interface WantedRoot extends ThreadKey {
  readonly rootId: string
}

/** A store's hold on one Rollcall. While it lasts, subscribers get an event only once it is `committed`. */
export interface Journal {
  /** Events that are not committed, and frames that are kept until a root is loaded. */
  readonly size: number
  /** More waits than may be kept. */
  readonly isOverflowing: boolean
  /** All that has changed since the last batch, or null. Only one batch may be out at a time. */
  readonly take: () => Batch | null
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
}
