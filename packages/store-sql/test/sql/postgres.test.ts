import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { openPostgres } from "../../src/drivers/postgres-url.ts"
import { postgres, postgresUrl } from "../databases.ts"
import { batchOf, child, openAs, refusal, run } from "./support.ts"

/** The certificate of the authority that signed the server's, which names only 127.0.0.1. */
const authority = process.env["ROLLCALL_POSTGRES_CA"]

const SETTINGS = `SELECT current_setting('statement_timeout') AS statement, current_setting('lock_timeout') AS lock,
  current_setting('idle_in_transaction_session_timeout') AS stall, current_setting('transaction_read_only') AS frozen`

const withDriver = (db, use, readOnly = false) =>
  run(Effect.scoped(Effect.flatMap(openPostgres(db, "unused_", readOnly), use)))

function urlWith(parameters, parts = {}) {
  const url = Object.assign(new URL(postgresUrl), parts)
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value)
  return url.href
}

describe.runIf(postgresUrl)("a connection to Postgres", () => {
  it.each([false, true])(
    "has its timeouts in every statement, and leaves none behind (reader: %s)",
    async (isReader) => {
      const [before] = await postgres.query({ db: postgresUrl }, SETTINGS)
      const both = ({ sql, transaction }) =>
        Effect.all([sql.unsafe(SETTINGS), transaction("migration", sql.unsafe(SETTINGS))])
      const ours = [{ statement: "30s", lock: "7s", stall: "5s", frozen: isReader ? "on" : "off" }]
      expect(await withDriver(postgresUrl, both, isReader)).toEqual([ours, ours])
      // A pooler gives the connection that it had back last.
      expect(await postgres.query({ db: postgresUrl }, SETTINGS)).toEqual([before])
    },
  )

  it("gives up more statements than its pool has connections, and carries on", async () => {
    const rows = await withDriver(postgresUrl, ({ sql }) =>
      Effect.all(
        Array.from({ length: 12 }, () => Effect.timeoutOption(sql`SELECT pg_sleep(1)`, 50)),
        { concurrency: "unbounded" },
      ).pipe(Effect.zipRight(sql`SELECT 1 AS one`)),
    )
    expect(rows).toEqual([{ one: 1 }])
  })

  it("names a database that does not exist", async () => {
    expect(await refusal({ db: urlWith({}, { pathname: "/absent" }) })).toMatchObject({
      reason: "cannot_open",
      message: expect.stringMatching(/does not exist|no such database/),
    })
  })
})

describe.runIf(authority)("Postgres with no pooler, and with TLS", () => {
  const isEncrypted = ({ sql }) => sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`

  it("keeps a timeout that the URL sets", async () => {
    const settings = await withDriver(urlWith({ lock_timeout: 1234 }), ({ sql }) => sql.unsafe(SETTINGS))
    expect(settings).toMatchObject([{ statement: "30s", lock: "1234ms" }])
  })

  it("stores over a connection that is verified against a private authority", async () => {
    const db = urlWith({ sslmode: "verify-full", sslrootcert: authority })
    const tables = await openAs("w", { ...postgres.fresh(), db })
    expect(await run(tables.commit("w", 1, batchOf(child("a"))))).toBe(1)
    expect(await withDriver(db, isEncrypted)).toEqual([{ ssl: true }])
  })

  it.each([
    [{}, false],
    [{ sslmode: "disable" }, false],
    [{ sslmode: "no-verify" }, true],
    [{ sslmode: "require", uselibpqcompat: true }, true],
  ])("with %j, encrypts: %s", async (parameters, ssl) => {
    expect(await withDriver(urlWith(parameters), isEncrypted)).toEqual([{ ssl }])
  })

  it.each([
    [{ sslmode: "verify-full" }, {}, /not trusted.*sslrootcert/],
    [{ sslmode: "require" }, {}, /not trusted.*sslrootcert/],
    [{ sslrootcert: authority }, { hostname: "localhost" }, /does not match certificate/],
    [{ sslrootcert: `${authority}.absent` }, {}, /no such file.*ca\.crt\.absent/],
    [{ sslrootcert: authority, sslcert: authority, sslkey: authority }, {}, /TLS key or certificate/],
  ])("names the fault of TLS (%#)", async (parameters, parts, cause) => {
    expect(await refusal({ db: urlWith(parameters, parts) })).toMatchObject({
      reason: "cannot_open",
      message: expect.stringMatching(cause),
    })
  })
})
