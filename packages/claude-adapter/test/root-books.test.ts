import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { claude } from "../src/index.ts"
import { ended, init, result, started } from "./frames.ts"

let serial = 0
const message = (more = {}, content: Array<object> = []) => ({
  type: "assistant",
  message: { id: `m${++serial}`, model: "m", content, usage: { input_tokens: 100, output_tokens: 1 } },
  ...more,
})
const begins = () => init(`i${++serial}`)
function ends(total: number, added?: number, more = {}) {
  const since =
    added === undefined ? {} : { model_usage_since_last_result: { m: { costUSD: added, inputTokens: 100 } } }
  const usage = { input_tokens: 100, output_tokens: 10 }
  return result("done", { uuid: `r${++serial}`, usage, total_cost_usd: total, ...since, ...more })
}
const turn = (total: number, added?: number) => [begins(), message(), ends(total, added)]

/** One process of Claude. */
function run(rollcall: Rollcall, frames: Array<object>) {
  const connection = rollcall.attach(claude)
  for (const frame of frames) connection.push({ session_id: "s", ...frame })
  connection.end("process_exited")
  return connection.turn("s")!
}

function restored(rollcall: Rollcall, keepsMemory: boolean): Rollcall {
  const saved = JSON.parse(JSON.stringify(rollcall.snapshot()))
  // A store keeps the threads, and nothing of what an adapter remembers.
  if (!keepsMemory) for (const scope of saved.scopes) scope.memory = []
  const next = createRollcall()
  next.restore(saved)
  return next
}

test.each([true, false])("the cost survives /clear (Claude says what each turn added: %s)", (says) => {
  const cleared = [begins(), ends(0, says ? 0 : undefined), ...turn(0.5, says ? 0.5 : undefined)]
  const frames = [...turn(0.3, says ? 0.3 : undefined), { type: "conversation_reset" }]
  const { treeCostUsd } = run(createRollcall(), [...frames, ...cleared.map((frame) => ({ ...frame, session_id: "t" }))])
  expect(treeCostUsd).toBeCloseTo(0.8)
})

const HOSTS = {
  "the same Rollcall": (rollcall: Rollcall) => rollcall,
  "a snapshot": (rollcall: Rollcall) => restored(rollcall, true),
  "stored threads": (rollcall: Rollcall) => restored(rollcall, false),
}

test.each(
  Object.entries(HOSTS).flatMap(([host, next]) => [
    { host, next, how: "carries on", total: 0.5, added: 0.2, sum: 0.5 },
    { host, next, how: "starts again, and grows past the old one", total: 0.4, added: 0.4, sum: 0.7 },
    { host, next, how: "goes back to an earlier save", total: 0.3, added: 0.2, sum: 0.5 },
    { host, next, how: "carries on in an old version", total: 0.5, added: undefined, sum: 0.5 },
    { host, next, how: "starts again in an old version", total: 0.2, added: undefined, sum: 0.5 },
  ]),
)("a resume through $host, whose total $how", ({ next, total, added, sum }) => {
  const rollcall = createRollcall()
  run(rollcall, [...turn(0.1, 0.1), ...turn(0.3, 0.2)])
  const { treeCostUsd, usage, steps } = run(next(rollcall), turn(total, added))
  expect(treeCostUsd).toBeCloseTo(sum)
  expect({ ...usage, steps }).toMatchObject({ inputTokens: 300, outputTokens: 30, complete: true, steps: 3 })
})

test.each(Object.entries(HOSTS))("a turn that was killed in its first call stays a hole, through %s", (_, next) => {
  const rollcall = createRollcall()
  run(rollcall, [...turn(0.1, 0.1), begins()])
  expect(run(next(rollcall), turn(0.1, 0.1)).usage).toMatchObject({ inputTokens: 200, complete: false })
})

test("the zeros of a crash are no new start", () => {
  const rollcall = createRollcall()
  run(rollcall, [...turn(0.3), begins(), ends(0, undefined, { is_error: true })])
  expect(run(rollcall, turn(0.4)).treeCostUsd).toBe(0.4)
})

test("a total that holds turns which were never seen makes usage incomplete", () => {
  expect(run(createRollcall(), turn(0.5, 0.1))).toMatchObject({ treeCostUsd: 0.5, usage: { complete: false } })
})

test("results that are held back until a later turn has run count once", () => {
  const { usage } = run(createRollcall(), [begins(), message(), begins(), message(), ends(0.1), ends(0.2)])
  expect(usage).toMatchObject({ inputTokens: 200, outputTokens: 20, complete: true })
})

test.each([
  ["a compaction", { type: "system", subtype: "compact_boundary" }],
  ["a compaction that fails", { type: "system", subtype: "status", status: "compacting" }],
  ["a retry", { type: "system", subtype: "api_retry" }],
  ["a refusal that another model takes over", { type: "system", subtype: "model_refusal_fallback" }],
  ["a broken stream", message({ aborted: true })],
  ["an answer that was dropped", message({ supersedes: ["x"] })],
  ["a tool that asks a model", message({}, [{ type: "tool_use", id: "t", name: "WebSearch" }])],
])("usage stays a lower bound after %s", (_, frame) => {
  const first = [begins(), ...(frame.type === "assistant" ? [frame] : [frame, message()]), ends(0.1)]
  expect(run(createRollcall(), [...first, ...turn(0.2)])).toMatchObject({
    status: "completed",
    usage: { complete: false },
  })
})

test.each([
  { model_usage_since_last_result: { m: { costUSD: 0.1, inputTokens: 900 } } },
  { usage: { input_tokens: 100, iterations: [{ type: "compaction" }, { type: "message" }] } },
])("a result that shows a call beside the turn's own makes usage a lower bound: %j", (more) => {
  expect(run(createRollcall(), [begins(), message(), ends(0.1, 0.1, more)]).usage.complete).toBe(false)
})

test("a turn whose tool call was deferred has not completed, and its usage is whole", () => {
  const deferred = { terminal_reason: "tool_deferred", deferred_tool_use: { name: "Bash" } }
  expect(run(createRollcall(), [begins(), message(), ends(0.1, 0.1, deferred)])).toMatchObject({
    status: "interrupted",
    error: expect.stringContaining("Bash"),
    usage: { complete: true },
  })
})

test("a child's retry outlasts the tally of its file", () => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(claude)
  const retry = { type: "tool_progress", tool_name: "Agent", subagent_retry: { agent_id: "a", attempt: 1 } }
  for (const frame of [started("a"), retry, ended("a")]) connection.push({ session_id: "s", ...frame })
  const tokens = { inputTokens: 100, cachedInputTokens: 0, outputTokens: 10 }
  connection.signal([{ type: "tally", id: "a", tokens, steps: 1, costUsd: null, incompleteReason: null }])
  expect(rollcall.get("a")?.usage).toMatchObject({ inputTokens: 100, incompleteReason: "call_abandoned" })
})
