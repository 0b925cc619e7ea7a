import { once } from "node:events"
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { codex, jsonl, linesOf, NESTED, PARALLEL, rollcall, start } from "./support.ts"

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-db-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const db = join(folder, "store.db")
  async function output(...args) {
    const { code, stdout, stderr } = await rollcall([...args, "--db", db])
    expect({ code, stderr: stderr.replace(/^rollcall: closed .*\n/, "") }).toEqual({ code: 0, stderr: "" })
    return stdout
  }
  function file(frames) {
    const path = join(folder, "frames.jsonl")
    writeFileSync(path, jsonl(frames))
    return path
  }
  const records = async (...args) => JSON.parse(await output(...args, "--json")).subagents
  return { db, folder, file, output, records }
}

const OPEN = [codex.root(), codex.spawn("root", "a"), codex.spawn("a", "b"), codex.end("a")]

test("a replay prints what it would with no store, and a second one changes nothing", async () => {
  const { output } = scratch()
  const plain = (await rollcall(["replay", NESTED, PARALLEL, "--json"])).stdout
  const events = await output("replay", NESTED, "--events")
  expect(await output("show", "--events")).toBe(events)
  expect(await output("replay", NESTED, PARALLEL, "--json")).toBe(plain)
  const log = await output("show", "--events")
  expect(await output("replay", NESTED, PARALLEL, "--json")).toBe(plain)
  expect(await output("replay", PARALLEL, "--events")).toBe("")
  expect(await output("show", "--events")).toBe(log)
  expect(await output("show", "--json")).toBe(plain)
})

test("--keep-open leaves children as a crash would; show leaves them, and recover closes them once", async () => {
  const { db, file, output, records } = scratch()
  await output("replay", file(OPEN), "--keep-open")
  const bytes = readFileSync(db)
  expect(await records("show", "--status", "pending,running")).toMatchObject([{ id: "b" }])
  expect(readFileSync(db).equals(bytes)).toBe(true)
  expect(await output("recover")).toMatch(/^Closed 1 subagent whose host is gone\.\n[^]* b +cancelled\*/)
  expect(await output("recover")).toMatch(/^Nothing to close/)
  expect(await records("show")).toMatchObject([{ status: "completed" }, { id: "b", cause: "host_restarted" }])
})

test("a replay that left children open does not stand in for a full one", async () => {
  const { file, output, records } = scratch()
  const idle = { method: "thread/status/changed", params: { threadId: "b", status: { type: "idle" } } }
  const path = file([...OPEN, codex.say("b", "Done."), idle])
  await output("replay", path, "--keep-open")
  expect(await records("replay", path)).toMatchObject([{ id: "a" }, { id: "b", result: "Done." }])
})

test("show selects as replay does, and by provider", async () => {
  const { output, records } = scratch()
  const all = await records("replay", NESTED, PARALLEL)
  expect(await records("show", "--root", all[0].rootId)).toEqual(all.slice(0, 2))
  expect(await records("show", "--root", "14c3")).toEqual(all.slice(2))
  expect(await records("show", "--until", "2001-01-01")).toEqual([])
  expect(await records("show", "--provider", "claude")).toEqual(all.slice(2))
  const events = linesOf(await output("show", "--events", "--provider", "claude", "--status", "completed"))
  expect(new Set(events.map((line) => JSON.parse(line).subagent.id))).toEqual(new Set(all.slice(2).map(({ id }) => id)))
})

test("show takes a whole id for that root alone", async () => {
  const { file, output, records } = scratch()
  await output("replay", file(["r1", "r10"].flatMap((root) => [codex.root(root), codex.spawn(root, `${root}-a`)])))
  expect(await records("show", "--root", "r")).toHaveLength(2)
  expect(await records("show", "--root", "r1")).toMatchObject([{ id: "r1-a" }])
  expect(await records("show", "--root", "r1", "--status", "unknown")).toMatchObject([{ id: "r1-a" }])
  const events = linesOf(await output("show", "--events", "--root", "r1"))
  expect(events.map((line) => JSON.parse(line).subagent.id)).toEqual(["r1-a", "r1-a"])
})

test("an event is printed while stdin is still open, and survives a kill", async () => {
  const { db, output } = scratch()
  const child = start(["replay", "-", "--events", "--db", db])
  child.stdin.write(jsonl(OPEN))
  const [printed] = await once(child.stdout, "data")
  child.kill("SIGKILL")
  await once(child, "close")
  expect(await output("show", "--events")).toContain(String(printed))
})

test("run keeps its children, and prints every event", async () => {
  const { db, folder, output } = scratch()
  const args = ["run", "claude", "background", "--events", "--bin", "packages/cli/test/fake-claude.mjs", "--db", db]
  const { code, stdout } = await rollcall(args, { env: { PATH: process.env.PATH, PID_FILE: join(folder, "pid") } })
  expect([code, linesOf(stdout).map((line) => JSON.parse(line).type)]).toEqual([0, ["started", "ended"]])
  expect(await output("show", "--events")).toBe(stdout)
})

test.each(["show", "recover"])("%s refuses a store that is not there, and makes none", async (command) => {
  const { db } = scratch()
  const { code, stderr } = await rollcall([command, "--db", db])
  expect([code, linesOf(stderr), existsSync(db)]).toEqual([1, [expect.stringContaining(db)], false])
})

test.each([
  ["replay", "missing.jsonl"],
  ["replay", ".gitignore", "docs"],
  ["replay", "missing", "--follow"],
  ["serve", "missing.jsonl"],
  ["serve", ".gitignore"],
])("%s %s makes no store, and fails as it would with none", async (...args) => {
  const { db, folder } = scratch()
  const outcome = await rollcall([...args, "--db", db])
  expect([outcome.code, readdirSync(folder)]).toEqual([1, []])
  expect(outcome).toEqual(await rollcall(args))
})

test("one path that can be read is enough for a store", async () => {
  const { db, records } = scratch()
  expect((await rollcall(["replay", "missing.jsonl", "recordings/demo", "--db", db])).code).toBe(1)
  expect(await records("show")).toHaveLength(6)
})

test("a file that is no database is refused untouched", async () => {
  const { file } = scratch()
  const path = file(OPEN)
  const { code, stderr } = await rollcall(["replay", NESTED, "--db", path])
  expect([code, linesOf(stderr).length, readFileSync(path, "utf8")]).toEqual([1, 1, jsonl(OPEN)])
})

test.each([
  [["show"], 2, "Name the store"],
  [["show", "--db", "x", "--status", "done"], 2, 'no status named "done"'],
  [["replay", NESTED, "--db", "x", "--explain", "alpha"], 2, "leave out --db"],
  [["show", "postgres://app:hunter2@127.0.0.1/app"], 2, "app:***@"],
  [["replay", "postgres://127.0.0.1/app?password=hunter2"], 1, "password=***"],
])("%j is refused", async (args, exitCode, reason) => {
  const { code, stderr } = await rollcall(args)
  expect([code, stderr]).toEqual([exitCode, expect.stringContaining(reason)])
  expect(stderr).not.toContain("hunter2")
})

test("a replay says what its recovery closed, and a table prefix names another store in the file", async () => {
  const { db, file, output, records } = scratch()
  await output("replay", file(OPEN), "--keep-open")
  await rollcall(["replay", PARALLEL, "--db", db], { env: { ROLLCALL_TABLE_PREFIX: "other_" } })
  expect(await records("show")).toMatchObject([{ id: "a" }, { id: "b", cause: null }])
  const { stderr } = await rollcall(["replay", NESTED, "--db", db])
  expect(stderr).toBe("rollcall: closed 1 subagent whose host is gone.\n")
})

test("a closed pipe leaves neither the store nor the page unfinished", async () => {
  const { db, folder, records } = scratch()
  const page = join(folder, "page.html")
  for (const destination of [
    ["--db", db],
    ["--html", page],
  ]) {
    const child = start(["replay", NESTED, PARALLEL, "--events", ...destination])
    child.stdout.destroy()
    expect(await once(child, "close")).toEqual([0, null])
  }
  expect(await records("show")).toHaveLength(5)
  expect(readFileSync(page, "utf8")).toContain("Report from c.")
})

test("show says that an open child's host is gone, until a recovery", async () => {
  const { file, output } = scratch()
  await output("replay", file(OPEN), "--keep-open")
  const shown = await output("show")
  expect(shown).toMatch(
    /^codex root {2}host gone[^]*◌ b +host gone .* its host is gone\n[^]*1 host gone[^]*rollcall recover --db DB/,
  )
  expect(shown).not.toMatch(/running|pending|●/)
  expect(await output("show", "--transcript", "b")).toContain("◌ host gone")
  expect(shown.match(/its host is gone/g)).toHaveLength(1)
  await output("recover")
  expect(await output("show")).not.toMatch(/host gone|rollcall recover/)
})

test("show sorts as replay does, and selects by an earlier run", async () => {
  const { records } = scratch()
  const ranked = await records("replay", PARALLEL, "recordings/saved/codex/v1-fail-then-followup", "--sort", "cost")
  expect(ranked.slice(0, 3).map(({ name }) => name)).toEqual(["Job c", "Job b", "Job a"])
  expect(await records("show", "--sort", "cost")).toEqual(ranked)
  expect(await records("show", "--status", "failed")).toEqual([])
  expect(await records("show", "--status", "failed", "--any-run")).toEqual(ranked.slice(3))
})
