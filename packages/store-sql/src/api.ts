// The plain API of the store. It shows no Effect type.

import type {
  Diagnostic,
  Filter,
  Json,
  Rollcall,
  RollcallOptions,
  RootRecord,
  Spending,
  StopOptions,
  StopResult,
  Subagent,
  SubagentEvent,
  Task,
  TranscriptOptions,
  TranscriptPage,
  Usage,
  View,
} from "@agent-rollcall/core"
import type { StoreError } from "./errors.ts"

/** What Rollcall binds to a `?` of a statement. */
export type SqliteValue = string | number | null

/** A prepared statement of a lent connection. */
export interface SqliteStatement {
  /** Runs a statement that gives rows. Each row is an object, keyed by the names of its columns. */
  all(...params: Array<SqliteValue>): ReadonlyArray<unknown>
  /** Runs a statement that gives none. */
  run(...params: Array<SqliteValue>): unknown
}

/**
 * A synchronous connection to SQLite that the app lends to a store. Those of `node:sqlite`, better-sqlite3, `bun:sqlite`
 * and libsql fit as they are. Rollcall never closes it, and never joins a transaction that the app has open on it.
 * It needs SQLite 3.35 or later. `journal_mode` is best WAL, and may not be OFF, or MEMORY on a file. Rollcall sets
 * `synchronous` to FULL and `busy_timeout` to 0 for its own calls, and puts both back.
 */
export interface SqliteConnection {
  prepare(sql: string): SqliteStatement
  exec(sql: string): unknown
}

/**
 * Runs one statement on a reserved connection, and gives its rows as objects, keyed by the names of their columns. It
 * rejects with the driver's error, with one that has that as its `cause`, or with a `StoreFailed` that names the reason.
 * Parameters are `$1` on Postgres and `?` on SQLite. Numbers may come back as bigints or as text.
 */
export type PoolQuery = (sql: string, params: Array<string | number | null>) => Promise<ReadonlyArray<unknown>>

/**
 * The app's own asynchronous connections, however many, lent to a store. Rollcall reserves one for each of its
 * transactions, and gives it back as it was. It never closes the pool, and sends BEGIN and COMMIT itself. Postgres
 * ends the connection if the app stalls for 5 seconds in one. On SQLite, the app's other connections can meet its lock.
 */
export interface SqlPool {
  readonly dialect: "postgres" | "sqlite"
  /**
   * Calls `work` with a connection that nobody else uses until its promise settles. If that rejects, the connection
   * could not be put back as it was, and should be discarded. `signal` aborts if Rollcall stops waiting for a
   * connection, and may be ignored.
   */
  withConnection(work: (query: PoolQuery) => Promise<void>, signal: AbortSignal): Promise<unknown>
}

/** All that `db` may be, besides a `SqlPool`. */
export type Db = string | SqliteConnection

/** Where a store is, and how patiently it is reached. */
export interface DatabaseOptions<Where extends Db | SqlPool = string> {
  /** A file path for SQLite, a `postgres://` URL, the app's own connection to SQLite, or the app's pool. */
  readonly db: Where
  /** Put before the name of every table. The default is `rollcall_`. */
  readonly tablePrefix?: string | undefined
  /** How long a passing fault is retried, or an answer awaited, before it counts as lasting. The default is 30,000. */
  readonly retryMs?: number | undefined
}

/** The options of `openReader`. */
export interface ReaderOptions<Where extends Db | SqlPool = string>
  extends DatabaseOptions<Where>, Pick<RollcallOptions, "transcriptSources"> {
  /** Told when one of `transcriptSources` fails. The transcript is then what the others have. */
  readonly onDiagnostic?: ((diagnostic: Diagnostic) => void) | undefined
}

/** The options of `openRollcall` and `Store.layer`. */
export interface StoreOptions<Where extends Db | SqlPool = string> extends DatabaseOptions<Where>, RollcallOptions {
  /** How long this host may be silent before others close its children. The default is 30,000. */
  readonly leaseMs?: number | undefined
  /** With false, this host leaves the children of dead hosts open, unless `store.recover()` is called. */
  readonly recovers?: boolean | undefined
  /** How many stored roots `rollcall.roots()` lists before they are resumed: those that changed last. The default is 1,000. */
  readonly listedRoots?: number | undefined
  /** Told of each fault: a passing one, which is being retried, and one that ends the store. */
  readonly onError?: ((error: StoreError) => void) | undefined
}

/** Which part of the log to read. */
export interface LogOptions {
  /** The last `seq` that the reader has. The default is 0. */
  readonly after?: number | undefined
  readonly rootId?: string | undefined
}

/** The same, for an iteration that can be ended. */
export interface FollowOptions extends LogOptions {
  /** Ends the iteration, with no error. */
  readonly signal?: AbortSignal | undefined
}

/** The whole tree, whichever host wrote it. Its promises reject with a `StoreError`. */
export interface StoreReader {
  readonly get: (id: string) => Promise<Subagent | undefined>
  /** One page of records, parents first. */
  readonly query: (options?: QueryOptions) => Promise<QueryPage>
  /** The providers' root threads, oldest first. Of several with one `rootId`, the last is the one to resume. */
  readonly roots: (filter?: RootFilter) => Promise<ReadonlyArray<StoredRoot>>
  /** One root's record. */
  readonly root: (id: string) => Promise<RootRecord | undefined>
  /** One page of the roots' records, newest first. */
  readonly queryRoots: (options?: RootQueryOptions) => Promise<RootPage>
  /** The background tasks of one root, or of all. */
  readonly tasks: (filter?: Filter) => Promise<ReadonlyArray<Task>>
  /** The roots whose open work `recover` would close, since its host is gone. It never writes. */
  readonly hostless: () => Promise<ReadonlyArray<{ readonly rootId: string; readonly lastSeenAt: number }>>
  /** One page of what a child has said and done. Also rejects with `UnknownId` or `InvalidCursor`. */
  readonly transcript: (id: string, options?: TranscriptOptions) => Promise<TranscriptPage>
  /** The spend of a subagent and its descendants, or of every subagent under a root. Also rejects with `UnknownId`. */
  readonly subtreeUsage: (id: string) => Promise<Usage>
  /** The same with dollars. For a root it counts the root's own spend too. */
  readonly spending: (id: string) => Promise<Spending>
  /** The records of one root, or of all, and the `seq` that they are as of. */
  readonly view: (rootId?: string) => Promise<View>
  /** The stored events, to the present end of the log. */
  readonly log: (options?: FollowOptions) => AsyncIterable<SubagentEvent>
  /** The same, and then each new one, with no gap and no repeat, until the store is closed. */
  readonly follow: (options?: FollowOptions) => AsyncIterable<SubagentEvent>
  readonly close: () => Promise<void>
}

/** A store that this host writes to. */
export interface Store extends StoreReader {
  /**
   * The children that recovery closed when the store was opened. Their `endedAt` is the time of recovery, so a duration
   * includes the downtime.
   */
  readonly recovered: ReadonlyArray<Subagent>
  /** Closes the children of the hosts that have died since. This also happens by itself, as leases run out. */
  readonly recover: () => Promise<ReadonlyArray<Subagent>>
  /**
   * Deletes the finished roots that have not changed for so long. Returns their ids. No `seq` is used again, so the log
   * gets holes.
   */
  readonly prune: (options: { readonly olderThanMs: number }) => Promise<ReadonlyArray<string>>
  /** Deletes one root with all that is stored of it, and forgets it. Also rejects with `UnknownId` or `DeleteRefused`. */
  readonly delete: (rootId: string) => Promise<void>
  /**
   * As `rollcall.setAppData`, for any stored root or child. It loads the root, and resolves once the data is committed.
   * It rejects for what another host is running.
   */
  readonly setAppData: (id: string, data: Json) => Promise<void>
  /** Every digest that `markReplayed` was given, and that has not been pruned. */
  readonly digests: () => Promise<ReadonlyArray<string>>
  /** Whether a recording with this digest was replayed whole into the store. */
  readonly hasReplayed: (digest: string) => Promise<boolean>
  /** Flushes, and then remembers the digest until those roots are pruned. */
  readonly markReplayed: (digest: string, rootIds: ReadonlyArray<string>) => Promise<void>
}

/**
 * A Rollcall whose events are delivered once they are committed. `stop` also reaches the children of other hosts. For a
 * stored child that is not loaded, `stop` and `transcript` work, but `send` and `settled` need its root to be resumed.
 * While a resumed root loads, it is not settled, its usage is not complete, and its events are held back.
 */
export interface DurableRollcall extends Omit<Rollcall, "close"> {
  readonly store: Omit<Store, "close">
  readonly stop: (id: string, options?: StopOptions) => Promise<StopResult>
  /**
   * Ends every connection as lost, flushes, and gives up the lease. `keepOpen` leaves them as a crash would. If the store
   * has failed, it lets go of everything all the same, and then rejects.
   */
  readonly close: (options?: { readonly keepOpen?: boolean | undefined }) => Promise<void>
}

/** Which records `query` gives, and which page of them. */
export interface QueryOptions extends Filter {
  /** On `startedAt`, in epoch milliseconds: from `since`, and before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  /** The most that one page holds. The default is 100. */
  readonly limit?: number | undefined
  /** The `next` of the page before. */
  readonly cursor?: string | undefined
}

/** One page of a `query`. */
export interface QueryPage {
  /** In the order in which they were first stored, so parents first. */
  readonly subagents: ReadonlyArray<Subagent>
  /** The `cursor` of the next page. Null on the last. */
  readonly next: string | null
}

/** Which page `queryRoots` gives. */
export type RootQueryOptions = Pick<QueryOptions, "limit" | "cursor">

/** One page of `queryRoots`. */
export interface RootPage {
  /** Those that were first stored last come first. */
  readonly roots: ReadonlyArray<RootRecord>
  /** The `cursor` of the next page. Null on the last. */
  readonly next: string | null
}

/** Which roots `roots` gives. */
export type RootFilter = Pick<Filter, "rootId" | "provider">

/** A provider's thread that is a root: what an app needs to resume it after a restart. */
export interface StoredRoot {
  readonly rootId: string
  readonly provider: string
  /** The provider's own id, which `resume` takes. */
  readonly threadId: string
}
