// Runs the store's tests on Postgres too: at ROLLCALL_POSTGRES_URL, or else on a server of its own.
// Arguments go to vitest, in place of the default filters.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { ROOT, VITEST } from "./checkout.ts"
import { withPostgres } from "./postgres-server.ts"

const filters = process.argv.length > 2 ? process.argv.slice(2) : ["packages/store-sql/test", "integration/store"]

// A signal ends the tests and not this process, which still has the server to stop.
const interruption = new AbortController()
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interruption.abort())

async function test(url: string): Promise<number> {
  const vitest = spawn(process.execPath, [VITEST, "run", ...filters], {
    cwd: ROOT,
    env: { ...process.env, ROLLCALL_POSTGRES_URL: url },
    stdio: "inherit",
    signal: interruption.signal,
  })
  await once(vitest, "exit")
  return vitest.exitCode ?? 1
}

try {
  const url = process.env["ROLLCALL_POSTGRES_URL"]
  process.exitCode = await (url ? test(url) : withPostgres(test))
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
