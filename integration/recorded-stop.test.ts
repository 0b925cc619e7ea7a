import { mkdtempSync, readFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { openRollcall } from "@agent-rollcall/store-sql"
import { createRecorder, play } from "@agent-rollcall/testkit"
import { afterAll, expect, test } from "vitest"
import { ignore, interrupted, spawn as working } from "../packages/core/test/fake-provider.ts"
import { nextTurn, report, root, signalAdapter, tokens, total } from "../packages/core/test/harness.ts"
import { removeDatabases } from "../checks/systems.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => removeDatabases(folder))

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

/** The guard stops "a". The app stops the shells of "b", of which one obeys, one is deaf and one cannot be asked. */
async function recordGuardAndTasks(options) {
  const [path, clock] = [join(folder, "guard.jsonl"), manualClock(1000)]
  const record = createRecorder(path, { ...options, clock, overwrite: true })
  const rollcall = createRollcall({ clock, guard: { tokensPerChild: 10, action: "stop" } })
  const shell = (taskId, status) => ({ type: "task", id: "b", taskId, kind: "shell", status })
  const control = {
    stop: async (thread) => connection.signal([interrupted(thread)]),
    stopTask: async ({ id }) => (id === "obeys" ? connection.signal([shell(id, "failed")]) : id !== "refuses"),
  }
  const connection = rollcall.attach({ ...signalAdapter(), control: () => control }, { record, request: ignore })
  const shells = ["obeys", "deaf", "refuses"]
  connection.signal([root(), ...working("a"), ...working("b"), ...shells.map((id) => shell(id, "running"))])
  connection.signal([total("a", tokens(11))])
  await rollcall.settled("a")
  const stopping = Promise.all(shells.map((id) => rollcall.stop(id)))
  await nextTurn()
  clock.advance(rollcall.limits.stopOneMs)
  await stopping
  connection.signal([shell("refuses", "completed"), report("b")])
  connection.end("process_exited")
  record.close()
  const again = createRollcall()
  await replay(again, readFileSync(path, "utf8"), { adapters: [signalAdapter()] })
  return [rollcall, again]
}

test.each([{}, { blankProse: true }])(
  "a guard's Stop and a task's replay as they were seen, with %j",
  async (options) => {
    for (const rollcall of await recordGuardAndTasks(options)) {
      const ends = [...rollcall.list(), ...rollcall.tasks()].map((one) => [
        one.id,
        one.status,
        one.cause,
        one.stoppedBy,
      ])
      expect(ends).toEqual([
        ["a", "interrupted", "reported", "guard"],
        ["b", "completed", "reported", null],
        ["obeys", "interrupted", "reported", "app"],
        ["deaf", "interrupted", "process_exited", "app"],
        ["refuses", "completed", "reported", null],
      ])
    }
  },
)

test("a verdict that cannot be read is a diagnostic", () => {
  const lines = [turn("started", "root", "inProgress")].map((frame) => ({ rollcall: "inbound", frame }))
  const { diagnostics } = play(codex, [...lines, { rollcall: "signals", signals: [], stop: { threadId: "root" } }])
  expect(diagnostics).toMatchObject([{ code: "invalid_frame", line: 2 }])
})
