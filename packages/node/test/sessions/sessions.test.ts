import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, onTestFinished, test, vi } from "vitest"
import type { Signal } from "@agent-rollcall/core/adapter"
import { type Adapter, createRollcall } from "@agent-rollcall/core"
import { listSessions, replay, replayPath } from "../../src/index.ts"

// A provider whose files are a thread, and then its signals.
const plain: Adapter = {
  name: "plain",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
  saved: {
    home: (env, userHome) => env.PLAIN_HOME ?? userHome,
    folders: ["threads"],
    identify: ([first]) => Object(first).thread,
    familyFolders: (path) => [dirname(dirname(path))],
    companionOf: (path) => `${path}.meta`,
    open: () => (file) => {
      const { id, parentId, companion } = file
      const opening: Array<Signal> =
        parentId === null
          ? [{ type: "root", id }]
          : [
              { type: "register", id, parentId, name: Object(companion).name },
              { type: "active", id },
            ]
      return { opening, translate: (row) => ({ threadId: id, signals: Object(row).signals ?? [] }) }
    },
  },
}
const adapters = [plain]

const head = (id, parentId) => `${JSON.stringify({ thread: { id, parentId, startedAt: 1, cwd: null, title: id } })}\n`
const end = (id) => `${JSON.stringify({ signals: [{ type: "report", id, status: "completed" }] })}\n`
const statuses = (rollcall) => Object.fromEntries(rollcall.list().map(({ id, status }) => [id, status]))
const age = (path) => fs.utimesSync(path, 1000, 1000)

function scratch() {
  const home = fs.mkdtempSync(join(tmpdir(), "rollcall sessions é-"))
  onTestFinished(() => fs.rmSync(home, { recursive: true }))
  function write(name, content) {
    const path = join(home, "threads", name)
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.writeFileSync(path, content)
    return path
  }
  const paths = {
    root: write("1/root.jsonl", head("root", null)),
    a: write("1/a.jsonl", head("a", "root") + end("a")),
    deep: write("2/deep.jsonl", head("deep", "a")),
    other: write("3/other.jsonl", head("other", null)),
    b: write("3/b.jsonl.gz", gzipSync(head("b", "other") + end("b"))),
    alone: write("3/alone.jsonl", head("alone", null)),
  }
  return { home, write, paths, rollcall: createRollcall() }
}

const ALL = { a: "completed", deep: "unknown", b: "completed" }

test("a home is searched only in its folders, and history never means running", async () => {
  const { home, write, rollcall } = scratch()
  write("../elsewhere.jsonl", head("stray", "root"))
  write("1/a.jsonl.meta", '{"name":"Ada"}')
  expect(await replayPath(rollcall, home, { adapters })).toEqual({ sessions: 3, files: 6, lines: 8, problems: [] })
  expect(statuses(rollcall)).toEqual(ALL)
  expect(rollcall.get("a")?.name).toBe("Ada")
})

test.each(["file", "folder"])("a root's %s brings its descendants, and no one else's", async (kind) => {
  const { paths, rollcall } = scratch()
  await replayPath(rollcall, kind === "file" ? paths.root : dirname(paths.root), { adapters, keepOpen: true })
  expect(statuses(rollcall)).toEqual({ a: "completed", deep: "running" })
})

test("a child's file shows that child, from a path or a stream", async () => {
  const { paths, rollcall } = scratch()
  await replayPath(rollcall, paths.a, { adapters })
  await replay(rollcall, fs.createReadStream(paths.b), { adapters })
  expect(statuses(rollcall)).toEqual(ALL)
})

test.each(["utf8", null])("replay takes a saved file's whole content too: %s", async (encoding) => {
  const { paths, rollcall } = scratch()
  await replay(rollcall, fs.readFileSync(paths.a, encoding), { adapters })
  expect(statuses(rollcall)).toEqual({ a: "completed" })
})

test("the lines before one that is nested too deep count, also when they share its chunk", async () => {
  const rollcall = createRollcall()
  const text = `${head("a", "root")}${end("a")}${'{"a":'.repeat(20_000)}\n`
  await expect(replay(rollcall, text, { adapters })).rejects.toThrow("Line 3 has JSON nested")
  expect(statuses(rollcall)).toEqual({ a: "completed" })
})

test.skipIf(process.platform === "win32")("each bad file is named, and the others are read", async () => {
  const { home, write, paths, rollcall } = scratch()
  const inHome = (name) => join(home, "threads", name)
  write("binary.jsonl", Buffer.from([1, 2, 3, 0, 0, 0, 4]))
  fs.symlinkSync(home, inHome("up"))
  fs.symlinkSync("self.jsonl", inHome("self.jsonl"))
  execFileSync("mkfifo", [inHome("pipe.jsonl")])
  fs.appendFileSync(paths.a, '{"torn')
  const diagnostics: Array<unknown> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const { problems } = await replayPath(rollcall, home, { adapters })
  expect(Object.fromEntries(problems.map(({ path, message }) => [path, message]))).toEqual({
    [inHome("binary.jsonl")]: expect.stringContaining("binary"),
    [inHome("up")]: expect.stringContaining("leads back"),
    [inHome("self.jsonl")]: expect.stringContaining("symbolic links"),
    [inHome("pipe.jsonl")]: expect.stringContaining("pipe"),
  })
  expect(diagnostics).toMatchObject([{ code: "invalid_json", file: paths.a, line: 3 }])
  expect(statuses(rollcall)).toEqual(ALL)
})

test("following takes new files and whole lines, and shows no dead child as running", async () => {
  const { home, write, paths, rollcall } = scratch()
  for (const path of Object.values(paths)) age(path)
  const leave = new AbortController()
  onTestFinished(() => leave.abort())
  const onDiagnostic = vi.fn()
  rollcall.onDiagnostic(onDiagnostic)
  const following = replayPath(rollcall, home, { adapters, follow: true, signal: leave.signal })
  await expect.poll(() => statuses(rollcall)).toEqual(ALL)
  const late = write("4/late.jsonl", head("late", "root") + end("late").slice(0, 20))
  await expect.poll(() => statuses(rollcall), { timeout: 4000 }).toEqual({ ...ALL, late: "running" })
  fs.appendFileSync(late, end("late").slice(20))
  await expect.poll(() => statuses(rollcall), { timeout: 4000 }).toEqual({ ...ALL, late: "completed" })
  leave.abort()
  expect(await following).toMatchObject({ files: 7, problems: [] })
  expect(onDiagnostic).not.toHaveBeenCalled()
})

test("in a session that was resumed, a child that died long ago is not shown as running", async () => {
  const { paths, rollcall } = scratch()
  age(paths.deep)
  const leave = new AbortController()
  const following = replayPath(rollcall, paths.root, { adapters, follow: true, signal: leave.signal })
  await expect.poll(() => statuses(rollcall)).toEqual({ a: "completed", deep: "unknown" })
  leave.abort()
  await following
})

test("the list has the sessions with subagents, the latest first", async () => {
  const { home, paths } = scratch()
  for (const path of [paths.other, paths.b]) age(path)
  const options = { adapters, env: { PLAIN_HOME: home } }
  expect(await listSessions(options)).toMatchObject([
    { id: "root", path: paths.root, subagents: 2 },
    { id: "other", subagents: 1, updatedAt: 1_000_000 },
  ])
  expect(await listSessions({ ...options, since: 2_000_000 })).toMatchObject([{ id: "root" }])
  expect(await listSessions({ ...options, root: "oth" })).toMatchObject([{ id: "other" }])
})
