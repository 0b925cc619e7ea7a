// OpenCode's database and its exports, read through the library and the command.

import { createHash } from "node:crypto"
import fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, listSessions, replay, replayPath, savedTranscripts } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { openRollcall } from "@agent-rollcall/store-sql"
import Libsql from "libsql"
import { describe, expect, onTestFinished, test } from "vitest"
import { isLong } from "../checks/long.ts"
import { rollcall as command } from "../packages/cli/test/support.ts"
import { removeDatabases } from "../checks/systems.ts"

const SAMPLES = "recordings/saved/opencode"
const adapters = [codex, opencode]
const V1 = { root: "ses_d31359aa4ffeQItQ7YZnelw8Fy", reader: "ses_d313589a1ffebjNLNQeVO311V0" }
const V2 = { root: "ses_d313556e9ffeT1DgSzRo2Qnr5T", middle: "ses_d31354d14ffeIHxCZ6LghomvKc" }
const ONLY_V1 = "DROP TABLE session_inbox; DROP TABLE session_part; DROP TABLE session_message; DROP TABLE session_v2;"
const ENDS_V1 = { reader: "completed", broken: "failed", refused: "interrupted" }
const ENDS_V2 = { middle: "completed", deep: "completed", sleeper: "unknown", bad: "failed" }

function folder() {
  const path = fs.mkdtempSync(join(tmpdir(), "rollcall-"))
  onTestFinished(() => removeDatabases(path))
  return path
}

/** A home with the sample database, changed by `sql`. `database` is still open if `isOpen`. */
function home(sql = "", { isWal = false, isOpen = false } = {}) {
  const data = folder()
  const path = join(data, "opencode/opencode.db")
  fs.mkdirSync(join(data, "opencode"))
  const database = new Libsql(path)
  database.exec(`PRAGMA synchronous = OFF; PRAGMA journal_mode = ${isWal ? "WAL" : "DELETE"};`)
  database.exec(fs.readFileSync(`${SAMPLES}/database.sql`, "utf8") + sql)
  if (isOpen) onTestFinished(() => void database.close())
  else database.close()
  return { path, database, folder: join(data, "opencode"), env: { XDG_DATA_HOME: data } }
}

async function read(path, options = {}) {
  const rollcall = createRollcall()
  const diagnostics = []
  rollcall.onDiagnostic(({ code }) => diagnostics.push(code))
  const { problems } = await replayPath(rollcall, path, { adapters, ...options })
  const child = (name) => rollcall.list().find((each) => each.name === name)
  return { rollcall, diagnostics, problems, child, ends: endsIn(rollcall) }
}

const endsIn = (rollcall) => Object.fromEntries(rollcall.list().map(({ name, status }) => [name, status]))
const digestsIn = (path) =>
  fs.readdirSync(path).map((name) => [
    name,
    createHash("sha1")
      .update(fs.readFileSync(join(path, name)))
      .digest("hex"),
  ])
const ofLastStep = (session) => `id = (SELECT max(id) FROM message WHERE session_id = '${session}')`

describe("a database", () => {
  test("gives the sessions of both versions, each once", async () => {
    const { folder } = home()
    fs.cpSync("recordings/codex", join(folder, "worktree/project"), { recursive: true })
    const { rollcall, ends, child, diagnostics } = await read(folder)
    expect(ends).toEqual({ ...ENDS_V1, ...ENDS_V2 })
    expect(diagnostics).toEqual([])
    expect(child("reader")).toMatchObject({
      result: "Read.",
      prompt: "reader",
      run: 1,
      costUsd: 0.01,
      usage: { inputTokens: 100, cachedInputTokens: 40, outputTokens: 10, complete: true },
    })
    expect(child("middle")).toMatchObject({ result: "Middle.", usage: { inputTokens: 200, complete: true } })
    expect(child("deep").parentId).toBe(V2.middle)
    expect(child("broken").error).toBe("scripted failure")
    expect(rollcall.tasks()).toMatchObject([{ ownerId: V2.middle, description: "echo hi", status: "completed" }])
    // Only version 2 counts the call that makes a title.
    expect(rollcall.roots()).toMatchObject([
      { id: V1.root, title: "A title", cwd: "/demo/project", usage: { inputTokens: 200, complete: false } },
      { id: V2.root, title: "A title", cwd: "/demo/project", usage: { inputTokens: 300, complete: true } },
    ])
  })

  test("is listed with a path for each session, which reads only that one", async () => {
    const { path, env } = home()
    const sessions = await listSessions({ adapters, env, userHome: folder() })
    expect(sessions).toMatchObject([
      { provider: "opencode", id: V2.root, path: join(path, V2.root), subagents: 4, title: "A title" },
      { provider: "opencode", id: V1.root, subagents: 3, cwd: "/demo/project" },
    ])
    expect((await read(sessions[1].path)).ends).toEqual(ENDS_V1)
    expect((await read(path, { since: sessions[0].updatedAt })).ends).toEqual(ENDS_V2)
    await expect(read(join(path, "ses_other"))).rejects.toThrow("no session with this id")
    const named = await listSessions({ adapters, env: { OPENCODE_DB: path }, userHome: folder() })
    expect(named).toEqual(sessions)
  })

  test("gives transcripts, which are not whole once the child has gone on", async () => {
    const { path, database, env } = home("", { isWal: true, isOpen: true })
    const { rollcall } = await read(path)
    const items = [{ role: "user", text: "reader" }, { kind: "reasoning", text: "Hm." }, { text: "Read." }]
    expect(await rollcall.transcript(V1.reader)).toMatchObject({ items, complete: true })
    const child = { provider: "opencode", threadId: V1.reader, rootThreadId: V1.root }
    expect(await savedTranscripts(opencode, { env })(child)).toMatchObject({ items, isWhole: true })
    database.exec("UPDATE session_v2 SET time_updated = time_updated + 1")
    expect(await rollcall.transcript(V2.middle)).toMatchObject({ complete: false })
  })

  test.each([
    ["its last step has not closed", "data = json_remove(data, '$.time.completed')"],
    ["its last step asked for more", "data = json_set(data, '$.finish', 'tool-calls')"],
    ["its last step is damaged", "data = CAST(x'7bff' AS TEXT)"],
  ])("does not call a background child completed if %s", async (_, change) => {
    const inBackground = "UPDATE part SET data = json_set(data, '$.state.metadata.background', json('true'));"
    const { path } = home(`${ONLY_V1} ${inBackground} UPDATE message SET ${change} WHERE ${ofLastStep(V1.reader)}`)
    const { ends, child } = await read(path)
    expect(ends).toEqual({ ...ENDS_V1, reader: "unknown" })
    expect(child("reader").usage.complete).toBe(false)
  })

  test("tells of a damaged part, and of a child that is gone", async () => {
    const { path } = home(`${ONLY_V1}
      UPDATE part SET data = '{' WHERE data LIKE '%"reasoning"%Hm.%';
      DELETE FROM session WHERE title LIKE 'broken%'`)
    const { rollcall, diagnostics, ends } = await read(path)
    expect(diagnostics).toEqual(["invalid_frame", "missing_file"])
    expect(ends).toEqual(ENDS_V1)
    expect(await rollcall.transcript(V1.reader)).toMatchObject({ complete: false })
  })

  test("has usage that is not complete where steps were undone", async () => {
    const { child } = await read(home(`${ONLY_V1} UPDATE session SET tokens_input = tokens_input + 60`).path)
    expect(child("reader")).toMatchObject({ status: "completed", usage: { inputTokens: 100, complete: false } })
  })

  test("from before the sums of sessions is read too", async () => {
    const columns = ["cost", "agent", "model", "tokens_input", "tokens_output", "tokens_cache_read"]
    const { path } = home(ONLY_V1 + columns.map((name) => `ALTER TABLE session DROP COLUMN ${name};`).join(""))
    expect((await read(path)).child("reader")).toMatchObject({ role: "general", usage: { complete: true } })
  })

  test.runIf(isLong)("adds to a store only what is new", async () => {
    const { path, database } = home(ONLY_V1, { isWal: true, isOpen: true })
    const db = join(folder(), "store.db")
    async function events() {
      const rollcall = await openRollcall({ db })
      const seen = []
      rollcall.subscribe(({ subagent }) => seen.push(subagent))
      await replayPath(rollcall, path, { adapters })
      await rollcall.close()
      return seen
    }
    database.exec(`CREATE TABLE later AS SELECT * FROM message WHERE ${ofLastStep(V1.reader)} OR session_id = '${V1.root}';
      DELETE FROM message WHERE id IN (SELECT id FROM later)`)
    expect((await events()).findLast(({ id }) => id === V1.reader)).toMatchObject({ status: "unknown" })
    database.exec("INSERT INTO message SELECT * FROM later")
    expect((await events()).findLast(({ id }) => id === V1.reader)).toMatchObject({
      status: "completed",
      run: 1,
      usage: { inputTokens: 100 },
    })
    expect(await events()).toEqual([])
  })
})

describe("no file is changed or made", () => {
  test.each([
    ["it was closed", false, [""]],
    ["its writer was killed", true, ["", "-wal", "-shm"]],
    ["it was copied with its log alone", true, ["", "-wal"]],
  ])("in WAL mode, if %s", async (_, isOpen, suffixes) => {
    const { path } = home("", { isWal: true, isOpen })
    const copy = folder()
    for (const suffix of suffixes) fs.copyFileSync(path + suffix, join(copy, `opencode.db${suffix}`))
    const before = digestsIn(copy)
    expect((await read(copy)).ends).toEqual({ ...ENDS_V1, ...ENDS_V2 })
    expect(digestsIn(copy)).toEqual(before)
  })

  test("and a writer goes on, while the reading keeps to one moment", async () => {
    const { path, database } = home("", { isWal: true, isOpen: true })
    const onProgress = () => database.exec("DELETE FROM session_message; PRAGMA wal_checkpoint(PASSIVE)")
    expect((await read(path, { onProgress })).ends).toEqual({ ...ENDS_V1, ...ENDS_V2 })
    expect((await read(path)).child("middle").status).toBe("unknown")
  })

  test("and one that begins to write during the reading is noticed", async () => {
    const { path } = home("", { isWal: true })
    const onProgress = () => fs.utimesSync(path, 1, 1)
    await expect(read(path, { onProgress })).rejects.toThrow("changed as it was read")
  })
})

describe("a database that cannot be read", () => {
  const overwrite = (path, from, to) => fs.writeFileSync(path, fs.readFileSync(path).fill(0xff, from, to))
  const replaced = (path, sql) => {
    fs.truncateSync(path)
    new Libsql(path).exec(sql)
  }

  test.each([
    ["is damaged", ({ path }) => overwrite(path, 100)],
    ["is damaged", ({ path }) => fs.truncateSync(path, 6000)],
    ["is not a SQLite database", ({ path }) => overwrite(path, 0, 16)],
    ["is an empty file", ({ path }) => fs.truncateSync(path)],
    ["lacks the tables in which opencode", ({ path }) => replaced(path, "CREATE TABLE session (id)")],
    ["no such column", ({ database }) => database.exec("ALTER TABLE session DROP COLUMN directory")],
    ...(isLong ? [["is locked by another program", ({ database }) => database.exec("BEGIN EXCLUSIVE")]] : []),
  ])("says '%s', and the other sessions are listed", async (cause, spoil) => {
    const made = home("", { isOpen: true })
    spoil(made)
    const problems = []
    const env = { ...made.env, CODEX_HOME: "recordings/saved/codex/v2-nested" }
    const sessions = await listSessions({ adapters, env, onProblem: (problem) => problems.push(problem) })
    expect(sessions).toMatchObject([{ provider: "codex" }])
    expect(problems).toEqual([{ path: made.path, message: expect.stringContaining(cause) }])
  })

  test("in one place costs only the sessions that lie there", async () => {
    const { path, database } = home("", { isOpen: true })
    const { rootpage } = database.prepare("SELECT rootpage FROM sqlite_master WHERE name = 'session_message'").get()
    overwrite(path, (rootpage - 1) * 4096, rootpage * 4096)
    const { ends, problems } = await read(path)
    expect(ends).toEqual({ ...ENDS_V1, middle: "unknown", deep: "unknown", sleeper: "unknown", bad: "unknown" })
    expect(problems).toContainEqual({ path: join(path, V2.middle), message: expect.stringContaining("is damaged") })
  })

  test("is named if it is Rollcall's own store", async () => {
    const db = join(folder(), "store.db")
    await (await openRollcall({ db })).close()
    await expect(read(db)).rejects.toThrow("a store of Rollcall's")
  })

  test("is refused as a stream, and to follow", async () => {
    const { path, folder } = home()
    await expect(replay(createRollcall(), fs.readFileSync(path), { adapters })).rejects.toThrow("a SQLite database")
    for (const each of [path, folder]) await expect(read(each, { follow: true })).rejects.toThrow("cannot be followed")
  })
})

test.runIf(isLong)("the command opens the latest session, and stores one by its path", async () => {
  const { path, env } = home()
  const last = await command(["replay", "--last", "--transcript", V2.middle], { env: { ...env, HOME: folder() } })
  expect(last).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("echo hi") })
  const db = join(folder(), "store.db")
  expect(await command(["replay", join(path, V1.root), "--db", db])).toMatchObject({ code: 0, stderr: "" })
  expect(fs.existsSync(db)).toBe(true)
})

describe("exports", () => {
  const textsIn = (name) =>
    fs.readdirSync(`${SAMPLES}/${name}`).map((file) => fs.readFileSync(`${SAMPLES}/${name}/${file}`, "utf8"))

  test("give the records that the database gives", async () => {
    const { rollcall, diagnostics } = await read(`${SAMPLES}/v1-exports/${V1.root}.json`)
    const fromDatabase = await read(join(home().path, V1.root))
    expect(rollcall.list()).toEqual(fromDatabase.rollcall.list())
    expect(await rollcall.transcript(V1.reader)).toEqual(await fromDatabase.rollcall.transcript(V1.reader))
    expect(diagnostics).toEqual([])
  })

  test("of version 2 are read, also of what it copied from version 1", async () => {
    expect((await read(`${SAMPLES}/v2-exports`)).ends).toEqual({ ...ENDS_V2, sleeper: "interrupted" })
    const { ends, child, rollcall } = await read(`${SAMPLES}/v1-exported-by-v2`)
    expect(ends).toEqual(ENDS_V1)
    expect(child("refused")).toMatchObject({ toolCalls: 1, spawnCallId: "call_4" })
    expect(rollcall.root(V1.root).usage.complete).toBe(false)
  })

  test("that are cut short are named, and the others count", async () => {
    const copy = folder()
    fs.cpSync(`${SAMPLES}/v1-exports`, copy, { recursive: true })
    const path = join(copy, `${V1.root}.json`)
    fs.truncateSync(path, 2000)
    const { ends, problems } = await read(copy)
    expect(ends).toEqual(ENDS_V1)
    expect(problems).toEqual([{ path, message: expect.stringContaining("begins on line 1 is cut short") }])
  })

  test("lose only the message that is nested too deep", async () => {
    const text = fs.readFileSync(`${SAMPLES}/v1-exports/${V1.reader}.json`, "utf8")
    const path = join(folder(), "deep.json")
    fs.writeFileSync(
      path,
      text.replace('"text": "Hm."', `"text": "Hm.", "more": ${"[".repeat(9900)}${"]".repeat(9900)}`),
    )
    const { child } = await read(path)
    expect(child("reader")).toMatchObject({ status: "completed", result: "Read." })
  })

  test("may follow one another in a stream, and one that comes twice counts once", async () => {
    const rollcall = createRollcall()
    rollcall.onDiagnostic(({ message }) => expect.soft(message).toBeUndefined())
    await replay(rollcall, textsIn("v1-exports").join("").repeat(2), { adapters })
    expect(rollcall.list()).toEqual((await read(`${SAMPLES}/v1-exports`)).rollcall.list())
  })

  test.each(["v1-exports", "v1-exported-by-v2"])(
    "of a root alone tell that its children's are missing: %s",
    async (name) => {
      const alone = join(folder(), "root.json")
      fs.copyFileSync(`${SAMPLES}/${name}/${V1.root}.json`, alone)
      const { rollcall, diagnostics } = await read(alone)
      expect(diagnostics).toEqual(["missing_file", "missing_file", "missing_file"])
      expect(rollcall.list().map(({ usage }) => usage.complete)).toEqual([false, false, false])
    },
  )
})
