// Runs the store's tests on Postgres too: at ROLLCALL_POSTGRES_URL, or else on a server of its own, and then
// through PgBouncer. Arguments go to vitest, in place of the default filters.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { ROOT, VITEST } from "./checkout.ts"
import { withPgBouncer } from "./pgbouncer-server.ts"
import { withPostgres } from "./postgres-server.ts"

const filters =
  process.argv.length > 2
    ? process.argv.slice(2)
    : ["packages/store-sql/test", "packages/effect/test/store", "integration/store"]

// A signal ends the tests and not this process, which still has the server to stop.
const interruption = new AbortController()
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interruption.abort())

// These files have cases on SQLite too, which `test:long` runs.
const onlyPostgres = filters.includes("-t") ? [] : ["-t", "Postgres"]

async function test(url: string, authority = ""): Promise<number> {
  const vitest = spawn(process.execPath, [VITEST, "run", "--mode", "long", ...onlyPostgres, ...filters], {
    cwd: ROOT,
    env: { ...process.env, ROLLCALL_POSTGRES_URL: url, ROLLCALL_POSTGRES_CA: authority },
    stdio: "inherit",
    signal: interruption.signal,
  })
  await once(vitest, "exit")
  return vitest.exitCode ?? 1
}

async function testBothWays(url: string, authority: string): Promise<number> {
  const direct = await test(url, authority)
  if (direct !== 0) return direct
  console.log("\nThrough PgBouncer")
  return withPgBouncer(url, (pooled) => test(pooled))
}

try {
  const url = process.env["ROLLCALL_POSTGRES_URL"]
  process.exitCode = await (url ? test(url) : withPostgres(testBothWays))
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
