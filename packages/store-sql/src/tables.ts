// What the store asks of its database. `sql/` implements it once, for SQLite and Postgres alike.

import type { Subagent, SubagentEvent, Task, View } from "@agent-rollcall/core"
import type {
  Batch,
  ChildRows,
  Followed,
  ListedRoot,
  News,
  RootSummary,
  StoredTree,
  Taken,
  Trees,
  WantedRoot,
} from "@agent-rollcall/core/internal"
import type * as Effect from "effect/Effect"
import type { StoreError } from "./errors.ts"
import type { QueryOptions, QueryPage, RootFilter, RootPage, RootQueryOptions, StoredRoot } from "./api.ts"

export type Query<A> = Effect.Effect<A, StoreError>

/** Tells a process from every other, on any machine. */
export interface Writer {
  readonly id: string
  /** The same only for processes that can see each other's ids. */
  readonly machine: string
  readonly pid: number
  /** Tells it from a later process with the same id. */
  readonly birth: string
}

export interface Leased extends Writer {
  readonly leaseMs: number
  readonly hasExpired: boolean
}

/** What one writer has left open under one root. */
export interface OpenWork {
  readonly rootId: string
  /** Null if it has no lease. `remainingMs` is below 0 once that has expired. */
  readonly writer: (Writer & { readonly leaseMs: number; readonly remainingMs: number }) | null
  /** It was only watched, and recovery still waits for a new host to watch it. */
  readonly awaitsWatcher: boolean
  /** The latest write of these rows, or renewal of the lease. */
  readonly seenAt: number
}

export interface Message {
  readonly id: string
  /** JSON text. */
  readonly body: string
}

export interface Tables {
  // Reading. These also work on a database that was opened read-only.
  readonly latestSeq: Query<number>
  readonly get: (id: string) => Query<Subagent | undefined>
  readonly page: (selection: QueryOptions) => Query<QueryPage>
  readonly roots: (filter: RootFilter) => Query<ReadonlyArray<StoredRoot>>
  readonly summary: (rootId: string) => Query<RootSummary | undefined>
  readonly rootPage: (options: RootQueryOptions) => Query<RootPage>
  /** `onlyOpen` may leave out tasks that have ended. */
  readonly tasks: (rootId: string | undefined, onlyOpen?: boolean) => Query<ReadonlyArray<Task>>
  readonly openWork: Query<ReadonlyArray<OpenWork>>
  /** The whole tree that a root or a subagent is in. */
  readonly treeOf: (id: string) => Query<StoredTree>
  readonly childRows: (id: string) => Query<ChildRows | undefined>
  /** The records and the `seq` that they are as of, read consistently. */
  readonly view: (rootId: string | undefined) => Query<View>
  /** Up to `limit` events after `seq`, in order. `through` is the `seq` to ask from next, filtered events included. */
  readonly eventsAfter: (
    seq: number,
    options: { readonly rootId?: string | undefined; readonly limit: number },
  ) => Query<{ readonly events: ReadonlyArray<SubagentEvent>; readonly through: number }>

  // A writer's own roots.
  /**
   * For each, the tree that its thread is stored in, or else the tree of its `rootId`. Parents first, no row twice.
   * The writer has those trees open from then on, until a batch of its own closes them.
   */
  readonly trees: (writerId: string, roots: ReadonlyArray<WantedRoot>) => Query<Trees>
  /** What other writers have stored in these trees. `own` are the events that this one has committed meanwhile. */
  readonly news: (
    writerId: string,
    followed: ReadonlyArray<Followed>,
    own?: { readonly firstSeq: number; readonly count: number },
  ) => Query<News>

  // The roots that a writer lists without loading them.
  /** The keys of those that others have written after `version` and that it does not have open, latest first. */
  readonly changedRoots: (
    writerId: string,
    since: { readonly version: number; readonly limit: number },
  ) => Query<{ readonly roots: ReadonlyArray<string>; readonly version: number; readonly removals: number }>
  /**
   * Reads these, but works out the missing summaries only until it has read `rows` rows for that. `left` are the keys that
   * it did not get to, and `made` are the summaries that the table lacks.
   */
  readonly listRoots: (
    keys: ReadonlyArray<string>,
    rows: number,
  ) => Query<{
    readonly roots: ReadonlyArray<ListedRoot>
    readonly made: ReadonlyArray<ListedRoot>
    readonly left: ReadonlyArray<string>
  }>
  /** Passes over those whose roots have changed since. */
  readonly keepSummaries: (roots: ReadonlyArray<ListedRoot>) => Query<void>
  readonly missingRoots: (rootIds: ReadonlyArray<string>) => Query<ReadonlyArray<string>>

  // Leases, measured on the database's clock.
  readonly join: (writer: Writer, leaseMs: number) => Query<void>
  /** Fails with `LeaseLost` if another writer has fenced this one off. */
  readonly renew: (writerId: string, leaseMs: number) => Query<void>
  readonly writers: Query<ReadonlyArray<Leased>>
  /** Gives up the lease. Any busy rows stay, for the next recovery. */
  readonly leave: (writerId: string) => Query<void>

  /**
   * One transaction: checks the lease, numbers the events under a lock, and stores them with the rows, which become
   * this writer's. Returns the first `seq`. The same `batchNumber` again stores nothing, and returns the same. If rows
   * would overwrite another root's, or what another writer has stored unseen, it stores nothing, and returns those.
   */
  readonly commit: (writerId: string, batchNumber: number, batch: Batch) => Query<number | ReadonlyArray<Taken>>
  /**
   * Fences off the writers in `dead`, and those in `silent` whose lease has expired. Then ends, with `recoverRow`, each
   * busy row that has no writer with a lease, and its tasks. Safe to repeat and to be killed in. Returns the children it closed.
   */
  readonly recover: (options: {
    readonly dead: ReadonlyArray<string>
    readonly silent?: ReadonlyArray<string> | undefined
    readonly at: number
  }) => Query<ReadonlyArray<Subagent>>
  /**
   * Deletes the roots that no writer has open, with nothing busy and no change since `before`, and all that belongs to
   * them. Returns their ids.
   */
  readonly prune: (before: number) => Query<ReadonlyArray<string>>
  /** One transaction. A root that is not stored counts as deleted, so it is safe to repeat. */
  readonly deleteRoot: (writerId: string, rootId: string) => Query<"deleted" | "at_work" | "held">

  // Stop across hosts.
  /** The writers that hold busy rows in the tree of this root or subagent, or its open tasks. Undefined if no such id is stored. */
  readonly ownersOf: (id: string) => Query<ReadonlyArray<string> | undefined>
  readonly post: (toWriterId: string, message: Message) => Query<void>
  /** The messages to this writer that have no answer yet. */
  readonly inbox: (writerId: string) => Query<ReadonlyArray<Message>>
  readonly answer: (message: Message) => Query<void>
  /** The answer, if there is one. Taking it, or giving up, deletes the message. */
  readonly takeAnswer: (messageId: string, giveUp: boolean) => Query<string | undefined>

  // Recordings that were replayed whole.
  readonly digests: Query<ReadonlyArray<string>>
  readonly hasDigest: (digest: string) => Query<boolean>
  readonly addDigest: (digest: string, rootIds: ReadonlyArray<string>) => Query<void>
}
