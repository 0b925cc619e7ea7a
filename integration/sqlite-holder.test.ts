// The process that holds a host's SQLite files: how it starts, and what happens when either of the two is in trouble.

import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { openReader, openRollcall } from "@agent-rollcall/store-sql"
import { build } from "esbuild"
import Libsql from "libsql"
import { describe, expect, onTestFinished, test } from "vitest"
import { sqlite } from "../packages/store-sql/test/databases.ts"
import { flushChildren, storedIds } from "../packages/store-sql/test/sqlite/app.ts"
import { adapter, root, spawn as child } from "../packages/store-sql/test/provider.ts"
import { ROOT } from "../scripts/checkout.ts"
import { isLong } from "../checks/long.ts"
import { hasPosixTools } from "../checks/systems.ts"

const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 50 })

const processes = () =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , title]) => title === "rollcall-sqlite")
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }))

const holdersOf = (host) => processes().flatMap(({ pid, parent }) => (parent === host.pid ? [pid] : []))
const isRunning = (holder) => processes().some(({ pid }) => pid === holder)

/** Bundles the built package into an app, and starts that in a process group of its own. */
async function startApp(mode, { format = "esm", flags = [], env = {}, hasLibsql = true } = {}) {
  const { db } = sqlite.fresh()
  const folder = dirname(db)
  const outfile = join(folder, format === "esm" ? "app.mjs" : "app.cjs")
  if (hasLibsql) symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction")
  const entryPoints = [join(ROOT, "integration/store/holder-host.ts")]
  const external = ["libsql", "pg", "@effect/sql-pg"]
  await build({
    entryPoints,
    outfile,
    format,
    external,
    platform: "node",
    bundle: true,
    minify: true,
    logLevel: "error",
  })
  const options = { cwd: folder, detached: true, env: { ...process.env, NODE_PATH: "", ...env } }
  const app = spawn(process.execPath, [...flags, outfile, mode], options)
  onTestFinished(() => void app.kill("SIGKILL"))
  let output = ""
  app.stdout.on("data", (text) => (output += text))
  return { app, db, output: () => output, closed: once(app, "close") }
}

async function statusIn(db) {
  const reader = await openReader({ db })
  return (await reader.get("a").finally(reader.close)).status
}

describe("the holder", () => {
  test.runIf(hasPosixTools)("is one for all open stores, and ends with the last", async () => {
    const [first, second] = await Promise.all([openRollcall(sqlite.fresh()), openRollcall(sqlite.fresh())])
    expect(holdersOf(process)).toHaveLength(1)
    await first.close()
    expect(await flushChildren(second, 1)).toEqual(await storedIds(second.store))
    await second.close()
    expect(holdersOf(process)).toEqual([])
  })

  test("copies the WAL into the file in a lull, before a commit has to", async () => {
    const { db } = sqlite.fresh()
    const rollcall = await openRollcall({ db })
    const connection = rollcall.attach(adapter)
    connection.push(root())
    const step = (n) => ({ type: "output", id: "a", activity: `Step ${n}` })
    connection.push(child("a"))
    // About 2 MB, which is half of what makes SQLite do it.
    for (let n = 0; n < 2100; n++) connection.push(step(n))
    await rollcall.flush()
    await eventually(() => statSync(db).size).toBeGreaterThan(1_000_000)
    await rollcall.close()
  })

  test.runIf(hasPosixTools)("is replaced whenever it is killed, and each child is stored once", async () => {
    const rollcall = await openRollcall(sqlite.fresh())
    const ids = []
    for (let round = 0; round < 5; round++) {
      const [holder] = holdersOf(process)
      const killed = once(spawn("sh", ["-c", `sleep 0.0${round}; kill -9 ${holder}`]), "exit")
      ids.push(...(await flushChildren(rollcall, 20, `root${round}`)))
      await killed
      await eventually(() => isRunning(holder)).toBe(false)
      expect(await rollcall.store.view()).toMatchObject({ seq: ids.length * 2 })
    }
    expect(await storedIds(rollcall.store)).toEqual(ids)
    await rollcall.close()
  })

  test.runIf(isLong && hasPosixTools)("is replaced when it hangs, and timers run meanwhile", async () => {
    const rollcall = await openRollcall(sqlite.fresh())
    const [holder] = holdersOf(process)
    process.kill(holder, "SIGSTOP")
    const storing = flushChildren(rollcall, 1)
    expect(await new Promise((resolve) => setTimeout(() => resolve(isRunning(holder)), 200))).toBe(true)
    expect(await storing).toEqual(await storedIds(rollcall.store))
    expect(isRunning(holder)).toBe(false)
    await rollcall.close()
  })

  test.runIf(hasPosixTools)("finds the same file after a change of folder, and makes none anew", async () => {
    const { db } = sqlite.fresh()
    const [home, elsewhere] = [process.cwd(), join(dirname(db), "elsewhere")]
    onTestFinished(() => process.chdir(home))
    mkdirSync(elsewhere)
    process.chdir(dirname(db))
    const rollcall = await openRollcall({ db: "store.db" })
    process.chdir(elsewhere)
    process.kill(holdersOf(process)[0], "SIGKILL")
    expect(await flushChildren(rollcall, 1)).toEqual(await storedIds(rollcall.store))
    expect(existsSync("store.db")).toBe(false)

    rmSync(db)
    process.kill(holdersOf(process)[0], "SIGKILL")
    await expect(rollcall.store.view()).rejects.toMatchObject({ reason: "cannot_open" })
    await rollcall.close().catch(() => {})
    expect(existsSync(db)).toBe(false)
  })
})

describe("a host", () => {
  test.each(["esm", "cjs"])("that is bundled as %s stores, and ends by itself", async (format) => {
    const { db, output, closed } = await startApp("leave", { format })
    expect(await closed).toEqual([0, null])
    expect(output()).toBe("flushed\n")
    expect(await statusIn(db)).toBe("running")
  })

  test("that is shipped without libsql is refused", async () => {
    const { db, output, closed } = await startApp("leave", { format: "cjs", hasLibsql: false })
    await closed
    expect(output()).toMatch(/^cannot_open .*Cannot find module 'libsql'.*lend/)
    expect(existsSync(db)).toBe(false)
  })

  test("keeps its preloads and flags to itself", async () => {
    const preload = `${sqlite.fresh().db}.cjs`
    writeFileSync(preload, `require("node:fs").appendFileSync(__filename + ".log", "ran\\n")`)
    const options = { flags: ["--inspect=127.0.0.1:0"], env: { NODE_OPTIONS: `--require "${preload}"` } }
    const { output, closed } = await startApp("leave", options)
    await closed
    expect(output()).toBe("flushed\n")
    expect(readFileSync(`${preload}.log`, "utf8")).toBe("ran\n")
  })

  test.runIf(hasPosixTools)("still flushes after a Ctrl-C, and after a SIGTERM to its whole service", async () => {
    const { app, db, output, closed } = await startApp("stay")
    await eventually(output).toBe("flushed\n")
    process.kill(holdersOf(app)[0], "SIGTERM")
    process.kill(-app.pid, "SIGINT")
    expect(await closed).toEqual([0, null])
    expect(output()).toBe("flushed\n")
    expect(await statusIn(db)).toBe("completed")
  })

  test.runIf(hasPosixTools)("that is killed inside a transaction leaves no process, and no lock", async () => {
    const { app, db, output } = await startApp("pause")
    await eventually(output).toContain("pausing")
    const [holder] = holdersOf(app)
    expect(() => new Libsql(db).exec("BEGIN IMMEDIATE")).toThrow("locked")
    app.kill("SIGKILL")
    await eventually(() => isRunning(holder)).toBe(false)
    // A process loses its title a moment before its locks.
    await sqlite.query({ db }, "PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE; ROLLBACK")
    expect(await statusIn(db)).toBe("running")
  })

  test.runIf(isLong && hasPosixTools)(
    "that is paused inside a transaction loses the lock, and commits again when it wakes",
    async () => {
      const { app, db, output, closed } = await startApp("pause")
      await eventually(output).toContain("pausing")
      await sqlite.query({ db }, "PRAGMA busy_timeout = 30000; CREATE TABLE notes (n)")
      app.kill("SIGCONT")
      expect(await closed).toEqual([0, null])
      expect(output()).toBe("flushed\npausing\nconnection_lost\n")
      expect(await statusIn(db)).toBe("completed")
    },
  )
})
