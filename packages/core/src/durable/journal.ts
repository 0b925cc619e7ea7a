// What the core and a durable store agree on. The core knows no database.

import type { Subagent, SubagentEvent } from "../model.ts"

export interface ThreadKey {
  readonly provider: string
  readonly prefix: string
  /** The provider's id. */
  readonly id: string
}

/** A root thread or a visible child, with all that is needed to carry on with it. */
export interface ThreadRow extends ThreadKey {
  readonly rootId: string
  /** Null for a root. */
  readonly record: Subagent | null
  /** Open, or in a grace: if its writer dies, recovery must end it. */
  readonly isBusy: boolean
  /** Its lifecycle state, as JSON text. */
  readonly state: string
}

/** A store gives each event its `seq` when it commits. */
export type UnnumberedEvent = Omit<SubagentEvent, "seq">

/** One transaction's worth. Each row is its thread as of the batch's last event. Parents come first. */
export interface Batch {
  readonly events: ReadonlyArray<UnnumberedEvent>
  readonly rows: ReadonlyArray<ThreadRow>
}

/** A root that has shown itself, under the `rootId` that it has unless the store knows better. */
export interface WantedRoot extends ThreadKey {
  readonly rootId: string
}

/** A store's hold on one Rollcall. While it lasts, subscribers get an event only once it is `committed`. */
export interface Journal {
  /** Events that are not committed, and frames that are not applied. */
  readonly size: number
  /** All that has changed since the last batch, or null. Only one batch may be out at a time. */
  readonly take: () => Batch | null
  /** The batch that is out was stored, and its events numbered from `firstSeq`. */
  readonly committed: (firstSeq: number) => void
  /** The roots whose stored trees must be `loaded` before their connections' frames can be applied. */
  readonly wanted: () => ReadonlyArray<WantedRoot>
  /** Every stored row of those roots' trees, parents first. Most roots are new, and have none. */
  readonly loaded: (roots: ReadonlyArray<WantedRoot>, rows: ReadonlyArray<ThreadRow>) => void
  /** The store cannot go on. The tree carries on in memory, and says so. */
  readonly failed: (error: Error) => void
}

export interface JournalOptions {
  /** The store's latest `seq`. */
  readonly seq: number
  /** There is something to `take` or to load. It is called often, and must only schedule the work. */
  readonly wake: () => void
}
