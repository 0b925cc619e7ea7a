import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { createRollcall, type Item } from "@agent-rollcall/core"
import { listSessions, replayPath } from "@agent-rollcall/node"
import { expect, onTestFinished, test } from "vitest"
import { codex } from "../src/index.ts"
import { openRollout } from "../src/saved/reader.ts"

type Rows = Array<ReturnType<typeof JSON.parse>>

const SAMPLES = fileURLToPath(new URL("../../../recordings/saved/codex/", import.meta.url))

/** The rows of each file, in the order in which the threads began. */
function sample(name: string): Array<Rows> {
  const folder = join(SAMPLES, name, "sessions/2026/12/25")
  const lines = (file: string) => readFileSync(join(folder, file), "utf8").trim().split("\n")
  return readdirSync(folder)
    .sort()
    .map((file) => lines(file).map((line) => JSON.parse(line)))
}

async function read(path: string) {
  const rollcall = createRollcall()
  const items: Array<Item> = []
  const diagnostics: Array<unknown> = []
  rollcall.onItem(({ item }) => items.push(item))
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const { problems } = await replayPath(rollcall, path, { adapters: [codex] })
  return { children: rollcall.list(), items, problems: [...problems, ...diagnostics] }
}

function save(files: ReadonlyArray<Rows>, folders: ReadonlyArray<string> = []): Array<string> {
  const home = mkdtempSync(join(tmpdir(), "rollcall-saved-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  return files.map((rows, index) => {
    const path = join(home, folders[index] ?? "", `rollout-${index}.jsonl`)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""))
    return path
  })
}

const readRows = (...files: Array<Rows>) => read(dirname(save(files)[0]!))

/** As older versions save it: no ordinals, items or usage records. */
const aged = (rows: Rows): Rows =>
  rows
    .filter(({ type, payload }) => type !== "token_usage_record" && payload.type !== "item_completed")
    .map(({ ordinal, payload: { history_mode, subagent_history_start_ordinal, thread_id, ...payload }, ...row }) => ({
      ...row,
      payload,
    }))

const FORKED = { status: "completed", run: 1, usage: { inputTokens: 1400, outputTokens: 54, complete: true } }

test("a forked child has only its own runs, items and spend", async () => {
  const { children, items, problems } = await read(join(SAMPLES, "v1-forked"))
  expect(children).toMatchObject([{ ...FORKED, nickname: "Huygens", model: "gpt-5.5", spawnCallId: "call_2_0" }])
  expect(items).toMatchObject([{ text: "Task alpha: do the work." }, { text: "alpha finished." }])
  expect(problems).toEqual([])
})

test.each([false, true])("an older fork leaves out its parent's total (sent again: %s)", async (isRepeated) => {
  const [parent, child] = sample("v1-forked").map(aged)
  const copied = parent!.find(({ payload }) => payload.type === "token_count")
  const total = child!.find(({ payload }) => payload.type === "token_count").payload.info.total_token_usage
  for (const key of Object.keys(total)) total[key] += copied.payload.info.total_token_usage[key]
  if (isRepeated) child!.splice(child!.findLastIndex(({ payload }) => payload.type === "task_started") + 1, 0, copied)
  child!.splice(3, 0, copied)
  const { children, items } = await readRows(parent!, child!)
  expect(children).toMatchObject([FORKED])
  expect(items).toMatchObject([{ text: "alpha finished." }])
})

test("a root's file finds descendants on later days and in the archive", async () => {
  const [root] = save(sample("v2-nested"), ["sessions/2026/12/31", "sessions/2027/01/01", "archived_sessions"])
  const { children } = await read(root!)
  expect(children).toMatchObject([
    { name: "alpha", parentId: null, usage: { inputTokens: 4200, complete: true } },
    { parentId: children[0]?.id, result: "deep finished.", usage: { inputTokens: 1500, complete: true } },
  ])
})

test.each([
  ["v1-forked", 1, "alpha finished."],
  ["v2-followup", 2, "alpha finished again."],
])("the parent's file of %s alone gives what it heard", async (name, run, result) => {
  const [parent, child] = sample(name)
  const { id } = child![0].payload
  expect((await readRows(parent!)).children).toMatchObject([
    { id, run, result, status: "completed", usage: { complete: false } },
  ])
})

test("a parent that never heard how a second run ended does not repeat the first end", async () => {
  const [parent, child] = sample("v1-fail-then-followup")
  expect((await readRows(parent!)).children).toMatchObject([{ run: 2, status: "unknown" }])
  expect((await readRows(parent!, child!)).children).toMatchObject([{ run: 2, result: "alpha recovered." }])
})

test("a parent hears the answer of a child that it interrupted and sent on", async () => {
  const [parent] = sample("v2-followup")
  parent!.find(({ payload }) => payload.item?.kind === "completed").payload.item.kind = "interrupted"
  parent!.splice(
    parent!.findIndex(({ payload }) => payload.type === "agent_message"),
    1,
  )
  expect((await readRows(parent!)).children).toMatchObject([{ run: 2, result: "alpha finished again." }])
})

test("an older parent's file alone names its children", async () => {
  const { children } = await readRows(aged(sample("v1-forked")[0]!))
  expect(children).toMatchObject([{ nickname: "Huygens", status: "completed", result: "alpha finished." }])
})

test("a child with no recorded end is unknown, whatever its parent heard", async () => {
  const [parent, child] = sample("v1-forked")
  expect((await readRows(parent!, child!.slice(0, -1))).children).toMatchObject([{ status: "unknown" }])
})

test("a grandchild's file alone shows it under its parent", async () => {
  const { children } = await readRows(sample("v2-nested")[2]!)
  expect(children).toMatchObject([{ status: "unknown" }, { status: "completed", parentId: children[0]?.id }])
})

test("a review is no child", async () => {
  expect(await read(join(SAMPLES, "v1-review"))).toMatchObject({ children: [], problems: [] })
})

test("a row of the wrong shape is named, and the rest counts", async () => {
  const [, child] = sample("v1-forked")
  child!.find(({ type }) => type === "token_usage_record").payload.thread_token_usage.input_tokens = "many"
  const { children, problems } = await readRows(child!)
  expect(children).toMatchObject([FORKED])
  expect(JSON.stringify(problems)).toContain("thread_token_usage.input_tokens")
})

test("skimming a row means what parsing it does", () => {
  const files = ["v1-forked", "v2-nested", "v2-followup"].flatMap(sample)
  let skimmed = 0
  for (const rows of [...files, ...files.map(aged)]) {
    const reader = openRollout(rows[0].payload.id, new Map())
    for (const row of rows) {
      const quick = reader.skim?.(JSON.stringify(row))
      const full = reader.translate(row)
      if (quick === undefined) continue
      skimmed++
      expect(quick).toEqual(full)
    }
  }
  expect(skimmed).toBeGreaterThan(50)
})

test("codex exec --json tells how version 1's children ended", async () => {
  expect((await read(join(SAMPLES, "exec-v1.jsonl"))).children).toMatchObject([
    { status: "completed", result: "Worked.", prompt: "Task worker: do the work." },
    { status: "failed", error: "Scripted HTTP 400 (invalid_request_error)" },
  ])
})

test("codex exec --json cannot tell how version 2's ended, and says so", async () => {
  const untold = { status: "unknown", error: expect.stringContaining("does not say how this child ended") }
  expect((await read(join(SAMPLES, "exec-v2.jsonl"))).children).toMatchObject([untold, untold])
})

test.each([
  ["v1-review", []],
  ["v2-nested", [2]],
])("a listing of %s counts subagents, and no review thread", async (name, counts) => {
  const sessions = await listSessions({ adapters: [codex], env: { CODEX_HOME: `recordings/saved/codex/${name}` } })
  expect(sessions.map(({ subagents }) => subagents)).toEqual(counts)
})

test("a torn row is reported, though its start says that it would not matter", async () => {
  const [path] = save(sample(readdirSync(SAMPLES).find((name) => name.includes("nested"))!))
  const torn = '{"timestamp":"2026-12-25T10:00:00.000Z","type":"response_item","payload":{"type":"reasoning","summ'
  writeFileSync(path, `${readFileSync(path, "utf8")}${torn}\n`)
  expect((await read(dirname(path))).problems).toMatchObject([{ code: "invalid_json" }])
})
