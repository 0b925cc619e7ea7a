// A throwaway Postgres server on loopback.

import { execFileSync, spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { setTimeout } from "node:timers/promises"
import pg from "pg"

const DEBIAN = "/usr/lib/postgresql"
const START_MS = 60_000

function findPrograms(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []
  const folders = [
    ...(process.env["PATH"] ?? "").split(delimiter),
    ...versions.map((name) => join(DEBIAN, name, "bin")),
  ]
  const found = folders.find((folder) => ["initdb", "postgres"].every((name) => existsSync(join(folder, name))))
  if (found !== undefined) return found
  throw new Error("There is no Postgres. Install Debian's or conda-forge's postgresql, or set ROLLCALL_POSTGRES_URL.")
}

/** Postgres refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

async function freePort(): Promise<number> {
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

/** The server is stopped and its files are removed, however `use` ends. */
export async function withPostgres<A>(use: (url: string) => Promise<A>): Promise<A> {
  const programs = findPrograms()
  const user = serverUser()
  const password = randomBytes(12).toString("hex")
  const folder = mkdtempSync(join(tmpdir(), "rollcall-postgres-"))
  try {
    writeFileSync(join(folder, "password"), password)
    if (user) for (const path of [folder, join(folder, "password")]) chownSync(path, user.uid, user.gid)
    const options = { ...user, cwd: folder, env: { LC_ALL: "C" } }
    const settings = [
      "--username=rollcall",
      "--pwfile=password",
      "--auth=scram-sha-256",
      "--encoding=UTF8",
      "--no-sync",
    ]
    execFileSync(join(programs, "initdb"), ["-D", "data", ...settings], options)

    const port = await freePort()
    const server = spawn(join(programs, "postgres"), ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", ""], {
      ...options,
      stdio: ["ignore", "ignore", "pipe"],
    })
    const closed = once(server, "close")
    let log = ""
    server.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)))
    try {
      const url = `postgres://rollcall:${password}@127.0.0.1:${port}/postgres`
      for (const deadline = Date.now() + START_MS; !(await answers(url)); await setTimeout(100)) {
        if (server.exitCode !== null || Date.now() > deadline) throw new Error(`Postgres did not start.\n${log}`)
      }
      return await use(url)
    } finally {
      // Its immediate shutdown, which waits for no client.
      server.kill("SIGQUIT")
      await closed
    }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
