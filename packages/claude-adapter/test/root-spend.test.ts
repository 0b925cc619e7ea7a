import { createRollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { claude } from "../src/adapter.ts"

const message = (id, input_tokens) => ({
  type: "assistant",
  session_id: "root",
  message: { id, model: "m", content: [], usage: { input_tokens, output_tokens: 1 } },
})
const result = (uuid, input_tokens, output_tokens, total_cost_usd, more = {}) => ({
  type: "result",
  session_id: "root",
  uuid,
  usage: { input_tokens, output_tokens },
  total_cost_usd,
  ...more,
})
const init = (uuid) => ({ type: "system", subtype: "init", session_id: "root", uuid })

function turnsOf(frames) {
  const rollcall = createRollcall()
  const turns = []
  rollcall.onTurn((turn) => turns.push(turn))
  const connection = rollcall.attach(claude)
  for (const frame of frames) connection.push(frame)
  return turns
}

test("the root's spend is told call by call, once, and is exact at each turn's end", () => {
  const first = [init("1"), message("a", 100), message("b", 200), result("r1", 300, 40, 0.5)]
  const second = [init("2"), message("c", 400), result("r2", 400, 20, 0.75)]
  const turns = turnsOf([...first, ...second].flatMap((frame) => [frame, frame]))
  const spends = turns.map(({ usage, steps, treeCostUsd }) => [usage.outputTokens, usage.complete, steps, treeCostUsd])
  expect(spends.filter(([, , steps]) => steps > 0)).toEqual([
    [1, false, 1, null],
    [2, false, 2, null],
    [40, true, 2, 0.5],
    [40, false, 2, 0.5],
    [41, false, 3, 0.5],
    [60, true, 3, 0.75],
  ])
  expect(turns.at(-1).usage.inputTokens).toBe(700)
})

test.each([
  [{ terminal_reason: "aborted_streaming" }, "interrupted", "call_abandoned"],
  [{ usage: "many", total_cost_usd: "much" }, "completed", "partly_reported"],
])("a result with %j keeps what was seen, as a lower bound", (more, status, incompleteReason) => {
  const turn = turnsOf([init("1"), message("a", 100), result("r", 0, 0, 0, more)]).at(-1)
  expect(turn).toMatchObject({ status, usage: { inputTokens: 100, incompleteReason } })
})
