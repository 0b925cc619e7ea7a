// The store over the real drivers of Effect 4. SQLite's needs Node 22, and Postgres's a server.

import { inspect } from "node:util"
import { openReader, openRollcall } from "@agent-rollcall/store-sql"
import { PgClient } from "@effect/sql-pg"
import { Deferred, Effect, Exit, Fiber, Layer, ManagedRuntime, Redacted, Scope, Stream, String } from "effect"
import { Reactivity } from "effect/reactivity"
import { SqlClient, Statement } from "effect/sql"
import { TestClock } from "effect/testing"
import { describe, expect, it, onTestFinished } from "vitest"
import { postgres, postgresUrl, sqlite } from "../../store-sql/test/databases.ts"
import { behind, lendSqlite } from "../../store-sql/test/pools.ts"
import { adapter, report, root, spawn } from "../../store-sql/test/provider.ts"
import { describeTables } from "../../store-sql/test/sql/tables.ts"
import { Subagents } from "../src/index.ts"
import { sqlClientPool } from "../src/sql-client.ts"
import { Store, StoreReader } from "../src/store-sql.ts"

const { SqliteClient } = process.getBuiltinModule?.("node:sqlite") ? await import("@effect/sql-sqlite-node") : {}

const renaming = { transformResultNames: String.snakeToCamel, transformQueryNames: String.camelToSnake }
const sqliteClient = (filename, more = {}) => SqliteClient.layer({ filename, ...renaming, ...more })
// A pooler keeps no prepared statement of the app's.
const pgClient = (url, more = {}) => PgClient.layer({ url: Redacted.make(url), prepare: false, ...renaming, ...more })

const drivers = [
  ...(SqliteClient ? [{ name: "a SqlClient of SQLite", kind: sqlite, client: sqliteClient }] : []),
  ...(postgresUrl ? [{ name: "a SqlClient of Postgres", kind: postgres, client: pgClient }] : []),
]

const run = (layer, program) => Effect.runPromise(Effect.provide(Effect.scoped(Effect.gen(program)), layer))

const push = Effect.fnUntraced(function* (...frames) {
  const connection = (yield* Subagents).plain.attach(adapter)
  for (const frame of frames) connection.push(frame)
})

async function stored(where) {
  const reader = await openReader(where)
  const { subagents } = await reader.view().finally(reader.close)
  return subagents.map(({ id, status }) => [id, status])
}

describeTables(
  drivers.map(({ name, kind, client }) =>
    behind(kind, name, (db) => {
      const runtime = ManagedRuntime.make(client(db))
      onTestFinished(() => runtime.dispose())
      const pool = runtime.runPromise(sqlClientPool)
      const dialect = kind === sqlite ? "sqlite" : "postgres"
      return { dialect, withConnection: async (work, signal) => (await pool).withConnection(work, signal) }
    }),
  ),
)

describe.each(drivers)("the Layers over $name", ({ kind, client }) => {
  const over = ({ db, tablePrefix }, options = {}) =>
    Store.layerSqlClient({ tablePrefix, ...options }).pipe(Layer.provideMerge(client(db)))

  it("flush before the client closes, into a store that opens without it", async () => {
    const where = kind.fresh()
    await run(over(where), function* () {
      yield* push(root(), spawn("a"), report("a"), spawn("b"))
    })
    expect(await stored(where)).toEqual([
      ["a", "completed"],
      ["b", "unknown"],
    ])
  })

  it("read and recover a store that was written without it, whatever becomes of the app's integers", async () => {
    const where = kind.fresh()
    const before = await openRollcall(where)
    before.attach(adapter).push([root(), ...spawn("a")])
    await before.close({ keepOpen: true })
    const bigints = Layer.succeed(SqlClient.SafeIntegers, true)
    const reading = StoreReader.layerSqlClient({ tablePrefix: where.tablePrefix }).pipe(Layer.provide(client(where.db)))
    await run(Layer.provideMerge(reading, bigints), function* () {
      expect(yield* (yield* StoreReader).view()).toEqual({ seq: 1, subagents: before.list() })
    })
    await run(Layer.provideMerge(over(where), bigints), function* () {
      const store = yield* Store
      expect(store.recovered).toMatchObject([{ id: "a", cause: "host_restarted" }])
      expect((yield* Stream.runCollect(store.log())).map(({ seq }) => seq)).toEqual([1, 2])
    })
  })

  it("leave the app's client open, with its transforms", async () => {
    const where = kind.fresh()
    await run(client(where.db), function* () {
      yield* Effect.provide(push(root(), spawn("a")), Store.layerSqlClient({ tablePrefix: where.tablePrefix }))
      const sql = yield* SqlClient.SqlClient
      const [{ lastSeq }] = yield* sql`SELECT ${sql("lastSeq")} FROM ${sql(`${where.tablePrefix}meta`)}`
      expect(Number(lastSeq)).toBe(2)
    })
  })

  it("lose nothing that was pushed inside a transaction of the app's that rolls back", async () => {
    const where = kind.fresh()
    await run(over(where), function* () {
      const [sql, store] = [yield* SqlClient.SqlClient, yield* Store]
      const notes = sql(`${where.tablePrefix}notes`)
      yield* sql`CREATE TABLE ${notes} (n INTEGER)`
      const flushing = yield* Deferred.make()
      yield* Effect.gen(function* () {
        yield* sql`INSERT INTO ${notes} VALUES (1)`
        yield* push(root(), spawn("a"), report("a"))
        const flush = yield* Effect.forkDetach(store.flush)
        yield* Deferred.succeed(flushing, flush)
        // Postgres has other connections. SQLite's only one is the app's until this ends.
        yield* kind === postgres ? Fiber.join(flush) : Effect.sleep(20)
        expect(yield* sql`SELECT n FROM ${notes}`).toEqual([{ n: 1 }])
        return yield* Effect.fail("undo")
      }).pipe(sql.withTransaction, Effect.flip)
      yield* Fiber.join(yield* Deferred.await(flushing))
      expect(yield* sql`SELECT n FROM ${notes}`).toEqual([])
      expect((yield* store.view()).subagents).toMatchObject([{ id: "a", status: "completed" }])
    })
  })

  it("stay out of a transaction that they are built in", async () => {
    const where = kind.fresh()
    await run(client(where.db), function* () {
      const sql = yield* SqlClient.SqlClient
      const scope = yield* Effect.scope
      const building = yield* Deferred.make()
      const layer = Store.layerSqlClient({ tablePrefix: where.tablePrefix })
      yield* Effect.gen(function* () {
        const build = yield* Effect.forkIn(Layer.buildWithScope(layer, scope), scope)
        yield* Deferred.succeed(building, build)
        yield* kind === postgres ? Fiber.join(build) : Effect.sleep(20)
        return yield* Effect.fail("undo")
      }).pipe(sql.withTransaction, Effect.flip)
      yield* Effect.provide(push(root(), spawn("a"), report("a")), yield* Fiber.join(yield* Deferred.await(building)))
    })
    expect(await stored(where)).toEqual([["a", "completed"]])
  })

  it("keep real time under TestClock", async () => {
    const where = kind.fresh()
    await run(Layer.provideMerge(over(where), TestClock.layer()), function* () {
      const store = yield* Store
      const next = yield* Effect.forkChild(Stream.runHead(store.follow()))
      // Another host's commit is found only by polling.
      yield* Effect.promise(async () => {
        const other = await openRollcall(where)
        other.attach(adapter).push([root(), ...spawn("a")])
        await other.close()
      })
      expect(yield* Fiber.join(next)).toMatchObject({ value: { seq: 1 } })
    })
  })

  it("fail for good if the client is closed first", async () => {
    const { db, tablePrefix } = kind.fresh()
    await run(Layer.empty, function* () {
      const scope = yield* Scope.make()
      const sql = yield* Layer.buildWithScope(client(db), scope)
      const layer = Store.layerSqlClient({ tablePrefix }).pipe(Layer.provide(Layer.succeedContext(sql)))
      const store = yield* Effect.provide(Store, yield* Layer.build(layer))
      yield* Scope.close(scope, Exit.void)
      expect(yield* Effect.flip(store.view())).toMatchObject({ _tag: "StoreFailed", reason: "closed" })
    })
  })
})

const refusal = (layer) => Effect.runPromise(Effect.flip(Effect.scoped(Layer.build(layer))))

describe.runIf(SqliteClient)("a SqlClient of SQLite", () => {
  it("names the transaction that an opening waits for in vain, and leaves it whole", () =>
    run(sqliteClient(":memory:"), function* () {
      const sql = yield* SqlClient.SqlClient
      const opening = Effect.flip(Layer.build(Store.layerSqlClient({ retryMs: 1 })))
      const error = yield* sql.withTransaction(Effect.andThen(sql`CREATE TABLE notes (n)`, opening))
      expect(error).toMatchObject({ reason: "locked", message: expect.stringContaining("transaction open") })
      expect(yield* sql`SELECT name FROM sqlite_master`).toEqual([{ name: "notes" }])
    }))

  it("outlasts a full disk, and has its settings back", async () => {
    const full = Deferred.makeUnsafe()
    const onError = (error) => Deferred.doneUnsafe(full, Effect.succeed(error))
    await run(Layer.provideMerge(Store.layerSqlClient({ onError }), sqliteClient(sqlite.fresh().db)), function* () {
      const [sql, store] = [yield* SqlClient.SqlClient, yield* Store]
      yield* sql`PRAGMA synchronous = OFF`
      yield* sql`PRAGMA max_page_count = 1`
      yield* push(root(), spawn("a"), report("a", "completed", { result: "x".repeat(30_000) }))
      expect(yield* Deferred.await(full)).toMatchObject({ reason: "disk_full", isPassing: true })
      yield* sql`PRAGMA max_page_count = 10000`
      yield* store.flush
      expect((yield* store.view()).subagents).toMatchObject([{ id: "a", status: "completed" }])
      expect(yield* sql`SELECT * FROM pragma_busy_timeout, pragma_synchronous`).toEqual([
        { timeout: 5000, synchronous: 0 },
      ])
    })
  })

  it("that is read-only serves a reader, and no writer", async () => {
    const { db } = sqlite.fresh()
    await run(Layer.provide(Store.layerSqlClient(), sqliteClient(db)), function* () {
      yield* push(root(), spawn("a"))
    })
    const client = sqliteClient(db, { readonly: true })
    await run(Layer.provide(StoreReader.layerSqlClient(), client), function* () {
      expect((yield* (yield* StoreReader).view()).seq).toBe(2)
    })
    expect(await refusal(Layer.provide(Store.layerSqlClient(), client))).toMatchObject({ reason: "cannot_open" })
  })
})

describe.runIf(postgresUrl)("a SqlClient of Postgres", () => {
  it("names a wrong password without repeating it", async ({ skip }) => {
    const url = new URL(postgresUrl)
    if (url.password === "") skip("The server asks for no password.")
    url.password = "hunter2"
    const error = await refusal(Layer.provide(Store.layerSqlClient(), pgClient(url.href)))
    expect(error).toMatchObject({ reason: "cannot_open", message: expect.stringContaining("authentication") })
    expect(inspect(error)).not.toContain("hunter2")
  })

  it("outlasts a backend that is ended in the middle of a commit", async () => {
    const where = postgres.fresh()
    const { tablePrefix } = where
    const errors = []
    const layer = Store.layerSqlClient({ tablePrefix, onError: ({ reason }) => errors.push(reason) })
    await run(Layer.provideMerge(layer, pgClient(where.db, { maxConnections: 1 })), function* () {
      const sql = yield* SqlClient.SqlClient
      // A sequence is not rolled back, so only the first try is ended.
      yield* sql.unsafe(`CREATE TABLE ${tablePrefix}tries (n SERIAL)`)
      yield* sql.unsafe(`ALTER TABLE ${tablePrefix}events ADD COLUMN ended BOOLEAN`)
      yield* sql.unsafe(`ALTER TABLE ${tablePrefix}events ALTER ended SET DEFAULT
        CASE WHEN nextval('${tablePrefix}tries_n_seq') = 1 THEN pg_terminate_backend(pg_backend_pid()) END`)
      yield* push(root(), spawn("a"), report("a"))
      yield* (yield* Store).flush
    })
    expect(errors).toContain("connection_lost")
    expect(await stored(where)).toEqual([["a", "completed"]])
  })
})

it("refuses a SqlClient of another dialect, and asks it nothing", async () => {
  const compiler = Statement.makeCompiler({ dialect: "mysql", placeholder: () => "?", onIdentifier: (name) => name })
  const client = SqlClient.make({ driver: "mysql2", compiler, acquirer: Effect.die("asked"), spanAttributes: [] })
  const layer = Layer.effect(SqlClient.SqlClient, client).pipe(Layer.provide(Reactivity.layer))
  expect(await refusal(Layer.provide(Store.layerSqlClient(), layer))).toMatchObject({
    reason: "cannot_open",
    message: expect.stringMatching(/Postgres or SQLite.*MySQL/),
  })
})

it("lets an opening be interrupted, and closes the store that opens after that", async () => {
  const pool = lendSqlite(":memory:")
  const [asked, free, left] = [Deferred.makeUnsafe(), Deferred.makeUnsafe(), Deferred.makeUnsafe()]
  const withConnection = async (work) => {
    await Effect.runPromise(Effect.andThen(Deferred.succeed(asked, undefined), Deferred.await(free)))
    await pool.withConnection((query) =>
      work((text, params) => {
        if (text.startsWith("DELETE FROM rollcall_writers")) Deferred.doneUnsafe(left, Effect.void)
        return query(text, params)
      }),
    )
  }
  await run(Layer.empty, function* () {
    const opening = yield* Effect.forkChild(Layer.launch(Store.layer({ db: { ...pool, withConnection } })))
    yield* Deferred.await(asked)
    yield* Fiber.interrupt(opening)
    yield* Deferred.succeed(free, undefined)
    yield* Deferred.await(left)
  })
  await pool.withConnection(async (query) => expect(await query("SELECT id FROM rollcall_writers")).toEqual([]))
})
