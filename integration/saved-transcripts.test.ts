// A child's transcript from files: those in a provider's home, and those that were replayed.

import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { gzipSync } from "node:zlib"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, replay, replayPath, savedTranscripts } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { isLong } from "../checks/long.ts"

const savers = [codex, claude]
const adapters = [...savers, opencode]
const HOMES = { codex: "recordings/saved/codex/v2-nested", claude: "recordings/saved/claude/nested" }
const RECORDING = "recordings/codex/v1-fail-then-followup.jsonl"
const NOT_KEPT = { items: [], complete: false, incompleteReason: "not_kept" }

function copyOf(path) {
  const folder = fs.mkdtempSync(join(tmpdir(), "rollcall transcripts é-"))
  onTestFinished(() => fs.rmSync(folder, { recursive: true }))
  const copy = join(folder, fs.statSync(path).isFile() ? "copy.jsonl" : "home")
  fs.cpSync(path, copy, { recursive: true })
  return copy
}

async function replayed(path, settings = {}) {
  const rollcall = createRollcall(settings)
  const diagnostics = []
  rollcall.onDiagnostic(({ code, message }) => diagnostics.push(`${code}: ${message}`))
  await replayPath(rollcall, path, { adapters })
  return { rollcall, diagnostics }
}

const pagesOf = (rollcall) => Promise.all(rollcall.list().map(({ id }) => rollcall.transcript(id)))
const refOf = ({ provider, id, rootId }) => ({ provider, threadId: id, rootThreadId: rootId })
const filesIn = (home) => fs.readdirSync(home, { recursive: true, encoding: "utf8" }).map((name) => join(home, name))
const fileOf = (home, { id }) => filesIn(home).find((path) => path.endsWith(`${id}.jsonl`))
const editLines = (path, edit) => fs.writeFileSync(path, edit(fs.readFileSync(path, "utf8").split("\n")).join("\n"))

/** A copy of a home, with its deepest child. */
async function session(adapter) {
  const home = copyOf(HOMES[adapter.name])
  const { rollcall } = await replayed(home, { transcripts: true })
  const child = rollcall.list().at(-1)
  const { items } = await rollcall.transcript(child.id)
  expect(items.length).toBeGreaterThan(0)
  return {
    home,
    child,
    items,
    file: fileOf(home, child),
    read: () => savedTranscripts(adapter, { home })(refOf(child)),
  }
}

const homes = savers.flatMap((adapter) =>
  fs
    .readdirSync(`recordings/saved/${adapter.name}`, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => [`recordings/saved/${adapter.name}/${name}`, adapter]),
)

test.each(homes)("%s gives the same transcripts kept, read again, and found by their ids", async (home, adapter) => {
  const { rollcall } = await replayed(home, { transcripts: true })
  const kept = await pagesOf(rollcall)
  expect(await pagesOf((await replayed(home)).rollcall)).toEqual(kept)
  const found = await Promise.all(rollcall.list().map((child) => savedTranscripts(adapter, { home })(refOf(child))))
  expect(found.map((history) => history?.items ?? [])).toEqual(kept.map(({ items }) => items))
})

describe.each(savers)("savedTranscripts($name)", (adapter) => {
  test("finds the home by the provider's environment", async () => {
    const { home, child, items } = await session(adapter)
    const read = (env) => savedTranscripts(adapter, { env })(refOf(child))
    expect(await read({ CODEX_HOME: home, CLAUDE_CONFIG_DIR: home })).toMatchObject({ items, isWhole: true })
    expect(await read({ HOME: dirname(home) })).toBeUndefined()
    fs.renameSync(home, join(dirname(home), `.${adapter.name}`))
    expect(await read({ HOME: dirname(home) })).toMatchObject({ items, isWhole: true })
  })

  test("needs the child's own file alone, also compressed, and parses no other", async () => {
    const { home, file, items, child } = await session(adapter)
    fs.writeFileSync(`${file}.gz`, gzipSync(fs.readFileSync(file)))
    fs.rmSync(file)
    const identify = vi.fn(adapter.saved.identify)
    const source = savedTranscripts({ ...adapter, saved: { ...adapter.saved, identify } }, { home })
    expect(await source(refOf(child))).toMatchObject({ items, isWhole: true })
    expect(new Set(identify.mock.calls.map(([, path]) => path))).toEqual(new Set([`${file}.gz`]))
  })

  test("finds nothing for a path, a part of an id, a root or another provider", async () => {
    const { home, file, child } = await session(adapter)
    const ref = refOf(child)
    const ids = [file, `../${child.id}`, `./${child.id}`, child.id.slice(0, -1), "", "*", child.rootId]
    for (const other of [...ids.map((threadId) => ({ ...ref, threadId })), { ...ref, provider: "other" }]) {
      expect(await savedTranscripts(adapter, { home })(other)).toBeUndefined()
    }
  })

  test("calls a file with a torn row not whole, as does a replay that keeps it", async () => {
    const { home, file, child, read } = await session(adapter)
    editLines(file, (lines) => lines.toSpliced(-2, 0, lines.at(-2).slice(0, 40)))
    expect((await read()).isWhole).toBe(false)
    const { rollcall } = await replayed(home, { transcripts: true })
    const gaps = (await pagesOf(rollcall)).map(({ incompleteReason }) => incompleteReason)
    expect(gaps).toEqual(rollcall.list().map(({ id }) => (id === child.id ? "partly_reported" : null)))
  })

  test("says that a file which lags shows no end", async () => {
    const { file, read } = await session(adapter)
    expect((await read()).hasEnded).toBe(true)
    editLines(file, (lines) =>
      lines.slice(
        0,
        lines.findLastIndex((line) => line.includes('"assistant"')),
      ),
    )
    expect((await read()).hasEnded).toBe(false)
  })

  test("names a file that cannot be read", async () => {
    const { file, read } = await session(adapter)
    fs.writeFileSync(file, Buffer.alloc(100, 1))
    await expect(read()).rejects.toThrow(`${file}: The input is a binary file`)
  })

  test("a child whose file is missing is not whole, though it is still open", async () => {
    const { home, file, child } = await session(adapter)
    fs.rmSync(file)
    const rollcall = createRollcall({ transcripts: true })
    const signals = []
    rollcall.onTrace(({ subagentId, signal }) => signal === "unheard" && signals.push(subagentId))
    await replayPath(rollcall, home, { adapters, keepOpen: true })
    expect(signals).toEqual([child.id])
    expect(await rollcall.transcript(child.id)).toMatchObject({ complete: false, incompleteReason: "partly_reported" })
  })

  test.each([
    ["is gone", (file) => fs.rmSync(file)],
    ["is shorter", (file) => editLines(file, (lines) => lines.slice(0, -2))],
    ["was edited", (file) => (editLines(file, (lines) => lines), fs.utimesSync(file, 1000, 1000))],
  ])("after a replay, a file that %s gives no transcript, and a diagnostic", async (_, change) => {
    const { home, file, child } = await session(adapter)
    const { rollcall, diagnostics } = await replayed(home)
    change(file)
    expect(await rollcall.transcript(child.id)).toMatchObject(NOT_KEPT)
    expect(diagnostics).toEqual([expect.stringMatching(/^request_failed: .* has changed or gone since it was read/)])
  })

  test("a file that has grown is whole only for one who follows it", async () => {
    const { home, file, child, items } = await session(adapter)
    const { rollcall } = await replayed(home)
    const follower = createRollcall()
    const leave = new AbortController()
    const following = replayPath(follower, home, { adapters, follow: true, signal: leave.signal })
    onTestFinished(() => (leave.abort(), following))
    await vi.waitUntil(() => follower.get(child.id)?.status === "completed", { timeout: 20_000 })
    fs.appendFileSync(file, '{"type":"novel"}\n')
    expect(await rollcall.transcript(child.id)).toMatchObject({ items, complete: false })
    expect(await follower.transcript(child.id)).toMatchObject({ items, complete: true })
  })
})

test("a short id is taken only from the session that was asked for", async () => {
  const { home, file, child, items } = await session(claude)
  fs.writeFileSync(file.replace(child.id, "a1b2c3d"), fs.readFileSync(file, "utf8").replaceAll(child.id, "a1b2c3d"))
  const read = (rootThreadId) =>
    savedTranscripts(claude, { home })({ provider: "claude", threadId: "a1b2c3d", rootThreadId })
  expect((await read(child.rootId)).items).toHaveLength(items.length)
  expect(await read("another-session")).toBeUndefined()
})

test.runIf(isLong)("of a huge child, the latest items are read, and it says so", async () => {
  const { file, child, home } = await session(claude)
  const row = JSON.parse(
    fs
      .readFileSync(file, "utf8")
      .split("\n")
      .findLast((line) => line.includes('"type":"assistant"')),
  )
  const content = [{ type: "text", text: "x".repeat(4 * 1024 * 1024) }]
  for (let n = 0; n < 20; n++) {
    fs.appendFileSync(
      file,
      `${JSON.stringify({ ...row, uuid: `u${n}`, message: { ...row.message, id: `m${n}`, content } })}\n`,
    )
  }
  const history = await savedTranscripts(claude, { home })(refOf(child))
  expect([history.items.length, history.isWhole, history.isCut]).toEqual([15, false, true])
})

describe("a recording that was replayed with nothing kept", () => {
  const kept = async (path) => pagesOf((await replayed(path, { transcripts: true })).rollcall)

  test.each([RECORDING, "recordings/opencode", "recordings/recorded"])("is read again from %s", async (path) => {
    const expected = await kept(path)
    expect(expected.some(({ complete }) => complete)).toBe(true)
    expect(await pagesOf((await replayed(path)).rollcall)).toEqual(expected)
  })

  test("tells apart two connections whose children have one id", async () => {
    const path = copyOf(RECORDING)
    const frames = fs.readFileSync(path, "utf8").trim().split("\n")
    const lines = ["a:", "b:"].flatMap((prefix, connection) => [
      JSON.stringify({ rollcall: "open", connection, provider: "codex", prefix }),
      ...frames.map(
        (frame) => `{"rollcall":"inbound","connection":${connection},"frame":${frame.replaceAll("recovered", prefix)}}`,
      ),
    ])
    fs.writeFileSync(path, lines.join("\n"))
    const pages = await pagesOf((await replayed(path)).rollcall)
    expect(pages.map(({ items }) => items.at(-1).text)).toEqual(["alpha a:.", "alpha b:."])
  })

  test.each([
    ["is gone", (path) => fs.rmSync(path)],
    [
      "has other words",
      (path) => editLines(path, (lines) => lines.map((line) => line.replaceAll("recovered", "relapsed"))),
    ],
  ])("gives no transcript once it %s", async (_, change) => {
    const path = copyOf(RECORDING)
    const { rollcall, diagnostics } = await replayed(path)
    change(path)
    expect(await pagesOf(rollcall)).toMatchObject([NOT_KEPT])
    expect(diagnostics).toEqual([expect.stringContaining("has changed or gone since it was read")])
  })

  test("cannot be read again from a stream", async () => {
    const rollcall = createRollcall()
    await replay(rollcall, fs.createReadStream(RECORDING), { adapters })
    expect(await pagesOf(rollcall)).toMatchObject([NOT_KEPT])
  })
})
