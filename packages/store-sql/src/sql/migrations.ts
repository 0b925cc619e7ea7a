// The format of the tables, and how a database is brought to it.
// Version N is what the first N migrations make. Never edit one that was released: add another.

import * as Effect from "effect/Effect"
import type { Driver } from "../drivers/driver.ts"
import type { StoreError } from "../errors.ts"
import { type SqlContext, type SqlWork, TABLES } from "./context.ts"

export const APPLICATION = "agent-rollcall"

export const FIRST_TABLES = ["meta", "events", "threads", "writers", "messages", "digests"] as const

/** A partial index is used only by a query that has its very words. */
export const IS_HOSTED = "busy + able + tended > 0"
export const LISTED_ROOT = "coalesce(listed_in, root_id)"

/** Before version 3, a root of `createRootUnder` shows only by its id: its subagent's, a slash and a run. `own` is its row. */
export function formerMountOf(prefix: string): string {
  const stem = "rtrim(rtrim(own.root_id, '+'), '0123456789')"
  return `(SELECT min(mount.root_id) FROM ${prefix}threads AS mount
    WHERE ${stem} LIKE '%/' AND mount.subagent_id = substr(${stem}, 1, abs(length(${stem}) - 1)))`
}

export const MIGRATIONS: ReadonlyArray<(prefix: string, driver: Driver) => ReadonlyArray<string>> = [
  (prefix, { integerKey }) => [
    // One row. Its counters outlive pruning.
    `CREATE TABLE ${prefix}meta (
      application TEXT PRIMARY KEY,
      version INTEGER NOT NULL,
      last_seq BIGINT NOT NULL,
      last_ordinal BIGINT NOT NULL
    )`,
    `INSERT INTO ${prefix}meta VALUES ('${APPLICATION}', 1, 0, 0)`,
    `CREATE TABLE ${prefix}events (seq ${integerKey} PRIMARY KEY, root_id TEXT NOT NULL, body TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}events_by_root ON ${prefix}events (root_id, seq)`,
    // `status` is null for a root, and for a child with no event in the log.
    `CREATE TABLE ${prefix}threads (
      ordinal ${integerKey} PRIMARY KEY,
      thread_key TEXT NOT NULL UNIQUE,
      root_id TEXT NOT NULL,
      subagent_id TEXT,
      provider TEXT NOT NULL,
      status TEXT,
      started_at DOUBLE PRECISION,
      changed_at DOUBLE PRECISION NOT NULL,
      busy INTEGER NOT NULL,
      writer_id TEXT NOT NULL,
      names TEXT NOT NULL,
      record TEXT,
      state TEXT NOT NULL
    )`,
    `CREATE INDEX ${prefix}threads_by_root ON ${prefix}threads (root_id, ordinal)`,
    `CREATE INDEX ${prefix}threads_by_subagent ON ${prefix}threads (subagent_id)`,
    `CREATE INDEX ${prefix}threads_busy ON ${prefix}threads (ordinal) WHERE busy = 1`,
    `CREATE TABLE ${prefix}writers (
      id TEXT PRIMARY KEY,
      machine TEXT NOT NULL,
      pid BIGINT NOT NULL,
      birth TEXT NOT NULL,
      expires_at DOUBLE PRECISION NOT NULL,
      batch_number BIGINT,
      batch_seq BIGINT
    )`,
    `CREATE TABLE ${prefix}messages (
      id TEXT PRIMARY KEY,
      writer_id TEXT NOT NULL,
      posted_at DOUBLE PRECISION NOT NULL,
      body TEXT NOT NULL,
      answer TEXT
    )`,
    `CREATE TABLE ${prefix}digests (digest TEXT NOT NULL, root_id TEXT NOT NULL, PRIMARY KEY (digest, root_id))`,
  ],
  // It only adds, so the rows of version 1 stay as they are, and a reader needs no migration.
  (prefix) => [
    `CREATE TABLE ${prefix}texts (id TEXT PRIMARY KEY, root_id TEXT NOT NULL, body TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}texts_by_root ON ${prefix}texts (root_id)`,
    // The roots that each writer has open.
    `CREATE TABLE ${prefix}holds (writer_id TEXT NOT NULL, root_id TEXT NOT NULL, PRIMARY KEY (writer_id, root_id))`,
    `CREATE TABLE ${prefix}marks (thread_key TEXT NOT NULL, marks TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}marks_by_thread ON ${prefix}marks (thread_key)`,
    // What `last_ordinal` was when the row was last written.
    `ALTER TABLE ${prefix}threads ADD COLUMN version BIGINT NOT NULL DEFAULT 0`,
    `ALTER TABLE ${prefix}threads ADD COLUMN watched INTEGER NOT NULL DEFAULT 0`,
    `ALTER TABLE ${prefix}writers ADD COLUMN lease_ms DOUBLE PRECISION NOT NULL DEFAULT 0`,
  ],
  (prefix, { integerKey }) => [
    // Rises when a root is deleted or pruned.
    `ALTER TABLE ${prefix}meta ADD COLUMN removals BIGINT NOT NULL DEFAULT 0`,
    // Like `busy`, these two say that recovery must change the row if its writer dies: its record's `can`, and its tasks.
    `ALTER TABLE ${prefix}threads ADD COLUMN able INTEGER NOT NULL DEFAULT 0`,
    `ALTER TABLE ${prefix}threads ADD COLUMN tended INTEGER NOT NULL DEFAULT 0`,
    `CREATE INDEX ${prefix}threads_hosted ON ${prefix}threads (writer_id) WHERE ${IS_HOSTED}`,
    // 1 if it has tasks, and 2 if its writer can also stop them.
    `ALTER TABLE ${prefix}threads ADD COLUMN tasks INTEGER NOT NULL DEFAULT 0`,
    // For a thread that does a subagent's work under a root id of its own: that subagent's root.
    `ALTER TABLE ${prefix}threads ADD COLUMN listed_in TEXT`,
    `UPDATE ${prefix}threads AS own SET listed_in = ${formerMountOf(prefix)} WHERE record IS NULL AND root_id LIKE '%/%'`,
    `CREATE INDEX ${prefix}threads_mounted ON ${prefix}threads (listed_in) WHERE listed_in IS NOT NULL`,
    `CREATE INDEX ${prefix}threads_with_tasks ON ${prefix}threads ((${LISTED_ROOT})) WHERE tasks > 0`,
    // `summary` is null until someone who knows the whole tree has written it. See `roots.ts`.
    `CREATE TABLE ${prefix}roots (
      ordinal ${integerKey} PRIMARY KEY,
      root_id TEXT NOT NULL UNIQUE,
      version BIGINT NOT NULL,
      writer_id TEXT NOT NULL,
      others_version BIGINT NOT NULL,
      summary TEXT
    )`,
    `INSERT INTO ${prefix}roots (ordinal, root_id, version, writer_id, others_version)
      SELECT min(ordinal), root_id, row_number() OVER (ORDER BY max(changed_at), min(ordinal)), '', 0
      FROM ${prefix}threads WHERE listed_in IS NULL GROUP BY root_id`,
    `CREATE INDEX ${prefix}roots_by_version ON ${prefix}roots (version)`,
    // `thread` is the `ordinal` of its child's row, and `start` counts the bytes of that one's earlier items.
    `CREATE TABLE ${prefix}items (
      thread BIGINT NOT NULL,
      start BIGINT NOT NULL,
      bytes INTEGER NOT NULL,
      ordinal BIGINT NOT NULL,
      cut INTEGER NOT NULL,
      body TEXT NOT NULL,
      PRIMARY KEY (thread, start)
    )`,
  ],
]

/** The first version with summaries, tasks and transcripts. */
export const ROOTS_VERSION = 3

/** The tables under a prefix, but for those of another store whose prefix starts the same. */
function tablesUnder(prefix: string, names: ReadonlySet<string>): Array<string> {
  const neighbours = [...names]
    .filter((name) => name.endsWith("meta") && name !== `${prefix}meta`)
    .map((name) => name.slice(0, -"meta".length))
    .filter((other) => FIRST_TABLES.every((table) => names.has(other + table)))
    .flatMap((other) => TABLES.map((table) => other + table))
  return [...names].filter((name) => name.startsWith(prefix) && !neighbours.includes(name))
}

/** Only reads. Zero if there is no store yet. */
const storedVersion = ({ sql, driver, prefix, meta, fail }: SqlContext): SqlWork<number> =>
  Effect.gen(function* () {
    const names = new Set((yield* sql.unsafe<{ name: string }>(driver.tableNames)).map(({ name }) => name))
    const [first] = tablesUnder(prefix, names)
    if (first === undefined) return 0
    const [row] = names.has(`${prefix}meta`) ? yield* sql`SELECT * FROM ${meta} LIMIT 1` : []
    const version = row?.["version"]
    if (row?.["application"] !== APPLICATION || typeof version !== "number" || version < 1) {
      return yield* fail(
        "foreign_database",
        `its table ${JSON.stringify(first)} is not Rollcall's. Choose another table prefix`,
      )
    }
    if (version > MIGRATIONS.length) {
      return yield* fail(
        "newer_version",
        `it has version ${version}, and this release knows up to ${MIGRATIONS.length}`,
      )
    }
    const missing = (version === MIGRATIONS.length ? TABLES : FIRST_TABLES).find((table) => !names.has(prefix + table))
    return missing ? yield* fail("corrupt", `its table ${prefix}${missing} is missing`) : version
  })

/** Another process may migrate a store under its reader, so ask in the transaction that reads. */
export const versionOf = ({ sql, meta }: SqlContext): SqlWork<number> =>
  Effect.map(sql<{ version: number }>`SELECT version FROM ${meta}`, ([row]) => row?.version ?? 0)

export const hasRootsTable = (context: SqlContext): SqlWork<boolean> =>
  Effect.map(versionOf(context), (version) => version >= ROOTS_VERSION)

/** Refuses a newer or foreign database. */
export const inspect = (context: SqlContext): Effect.Effect<number, StoreError> => context.run(storedVersion(context))

/** A reader's queries work on every version. */
export const requireStore = (context: SqlContext): Effect.Effect<void, StoreError> =>
  Effect.flatMap(inspect(context), (version) =>
    version > 0
      ? Effect.void
      : context.fail("cannot_open", `it holds no store with the table prefix ${context.prefix}`),
  )

export const migrate = (context: SqlContext): Effect.Effect<void, StoreError> =>
  Effect.gen(function* () {
    const { sql, driver, prefix, meta } = context
    const version = yield* inspect(context)
    yield* context.run(driver.prepareToWrite)
    if (version === MIGRATIONS.length) return
    yield* context.transaction(
      "migration",
      Effect.gen(function* () {
        // Another host may have had the lock first.
        for (const migration of MIGRATIONS.slice(yield* storedVersion(context))) {
          for (const statement of migration(prefix, driver)) yield* sql.unsafe(statement).unprepared
        }
        yield* sql`UPDATE ${meta} SET version = ${MIGRATIONS.length}`
      }),
    )
  })
