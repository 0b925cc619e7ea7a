// What a throwaway Postgres and a throwaway PgBouncer share.

import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { chownSync, mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { setTimeout } from "node:timers/promises"
import pg from "pg"

const START_MS = 60_000

/** How a server's programs are run: in its folder, and as the owner of that. */
export interface Home {
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
  readonly uid?: number
  readonly gid?: number
}

/** Neither server runs as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

export async function withHome<A>(use: (home: Home) => Promise<A>): Promise<A> {
  const user = serverUser()
  const cwd = mkdtempSync(join(tmpdir(), "rollcall-postgres-"))
  try {
    if (user) chownSync(cwd, user.uid, user.gid)
    return await use({ ...user, cwd, env: { LC_ALL: "C", PATH: process.env["PATH"] } })
  } finally {
    rmSync(cwd, { recursive: true, force: true })
  }
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const address = probe.address()
  await once(probe.close(), "close")
  if (address === null || typeof address === "string") throw new Error("There is no free port on loopback.")
  return address.port
}

async function answers(url: string): Promise<boolean> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 2000 })
  try {
    await client.connect()
    return true
  } catch {
    return false
  } finally {
    await client.end()
  }
}

interface Server {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly home: Home
  readonly url: string
  /** The signal on which it waits for no client. */
  readonly stop: NodeJS.Signals
}

/** Calls `use` once the server answers, and stops the server however that ends. */
export async function withServer<A>({ program, args, home, url, stop }: Server, use: () => Promise<A>): Promise<A> {
  const server = spawn(program, args, { ...home, stdio: ["ignore", "ignore", "pipe"] })
  const closed = once(server, "close")
  let log = ""
  server.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)))
  try {
    for (const deadline = Date.now() + START_MS; !(await answers(url)); await setTimeout(100)) {
      if (server.exitCode !== null || Date.now() > deadline) {
        throw new Error(`${basename(program)} did not start.\n${log}`)
      }
    }
    return await use()
  } finally {
    server.kill(stop)
    await closed
  }
}
