import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { openRollcall } from "@agent-rollcall/store-sql"
import { createRecorder, play } from "@agent-rollcall/testkit"
import { afterAll, expect, test } from "vitest"
import "../packages/store-sql/test/quick-sqlite.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => rmSync(folder, { recursive: true }))

const turn = (what, threadId, status) => ({
  method: `turn/${what}`,
  params: { threadId, turn: { id: `${threadId}-turn`, status } },
})
const spawn = (id) => ({
  method: "item/completed",
  params: {
    threadId: "root",
    item: { type: "subAgentActivity", id: `call-${id}`, kind: "started", agentThreadId: id },
  },
})
const idle = (threadId) => ({ method: "thread/status/changed", params: { threadId, status: { type: "idle" } } })

const ENDS = {
  obeys: { status: "interrupted", cause: "reported" },
  quiet: { status: "interrupted", cause: "idle" },
  deaf: { status: "interrupted", cause: "stop_unconfirmed" },
  refuses: { status: "interrupted", cause: "stop_unconfirmed" },
  late: { status: "completed", cause: "reported" },
}

async function recordStop(options) {
  const [path, clock] = [join(folder, "stop.jsonl"), manualClock(1000)]
  const record = createRecorder(path, { ...options, clock, overwrite: true })
  const rollcall = createRollcall({ clock })
  async function request(method, { threadId }) {
    if (method !== "turn/interrupt") return { data: [] }
    if (threadId === "refuses") throw new Error("It is busy.")
    if (threadId === "quiet") connection.push(idle(threadId))
    if (threadId === "obeys" || threadId === "root") connection.push(turn("completed", threadId, "interrupted"))
    return {}
  }
  const connection = rollcall.attach(codex, { record, request })
  connection.declareRoot("root")
  connection.push(turn("started", "root", "inProgress"))
  for (const id of Object.keys(ENDS)) [spawn(id), turn("started", id, "inProgress")].forEach(connection.push)
  const stopping = rollcall.stop("root")
  for (let step = 0; step < 100; step++) {
    await new Promise(setImmediate)
    await clock.advance(rollcall.limits.stopAllMs / 100)
  }
  await stopping
  connection.push(turn("completed", "late", "completed"))
  connection.end("process_exited")
  record.close()
  return { text: readFileSync(path, "utf8"), live: rollcall.list() }
}

const endsOf = (subagents) => Object.fromEntries(subagents.map(({ id, status, cause }) => [id, { status, cause }]))

test("a recorded Stop replays to the records that were seen live", async () => {
  const { text, live } = await recordStop({})
  expect(endsOf(live)).toEqual(ENDS)
  const again = createRollcall()
  await replay(again, text, { adapters: [codex] })
  expect(again.list()).toEqual(live)
  expect(again.get("refuses").error).toContain("It is busy.")
  expect(play(codex, text).subagents).toEqual(live)
})

test("a blanked recording keeps the verdicts, and not their prose", async () => {
  const { text } = await recordStop({ blankProse: true })
  expect(endsOf(play(codex, text).subagents)).toEqual(ENDS)
  expect(text).not.toContain("It is busy.")
})

test("it replays into a store alike, cut short at any line first, and again changes nothing", async () => {
  const { text } = await recordStop({})
  const lines = text.trimEnd().split("\n")
  for (let cut = lines.findIndex((line) => line.includes('"stop"')); cut <= lines.length; cut++) {
    const rollcall = await openRollcall({ db: join(folder, `${cut}.db`) })
    for (const input of [lines.slice(0, cut).join("\n"), text]) await replay(rollcall, input, { adapters: [codex] })
    expect(endsOf(rollcall.list()), `cut at ${cut}`).toEqual(ENDS)
    const events = []
    rollcall.subscribe((event) => void events.push(event))
    await replay(rollcall, text, { adapters: [codex] })
    expect(events).toEqual([])
    await rollcall.close()
  }
})

test("a verdict that cannot be read is a diagnostic", () => {
  const lines = [turn("started", "root", "inProgress")].map((frame) => ({ rollcall: "inbound", frame }))
  const { diagnostics } = play(codex, [...lines, { rollcall: "signals", signals: [], stop: { threadId: "root" } }])
  expect(diagnostics).toMatchObject([{ code: "invalid_frame", line: 2 }])
})
