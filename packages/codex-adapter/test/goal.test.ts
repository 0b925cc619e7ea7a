import { createRollcall, manualClock } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { codex } from "../src/index.ts"
import { rootStarted, turn } from "./frames.ts"

const goal = (status: string) => ({
  method: "thread/goal/updated",
  params: { threadId: "root", turnId: null, goal: { threadId: "root", status } },
})

/** A root whose turn has just completed under an active goal. */
function betweenTurns(request = async (_method: string): Promise<unknown> => ({ data: [] })) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const connection = rollcall.attach(codex, { request })
  for (const frame of [rootStarted(), goal("active"), turn("started", "root"), turn("completed", "root")])
    connection.push(frame)
  return { clock, rollcall, connection, state: () => [connection.turn("root")?.willWake, rollcall.isSettled("root")] }
}

test("a goal that begins no turn holds up settling for one grace, and is still told of", () => {
  const { clock, state } = betweenTurns()
  clock.advance(1999)
  expect(state()).toEqual(["goal", false])
  clock.advance(1)
  expect(state()).toEqual(["goal", true])
})

test.each([
  ...["paused", "blocked", "complete", "budgetLimited"].map(goal),
  { method: "thread/goal/cleared", params: { threadId: "root" } },
])("it no longer wakes after %j", (frame) => {
  const { clock, connection, state } = betweenTurns()
  connection.push(frame)
  clock.advance(250)
  expect(state()).toEqual([undefined, true])
})

test("Stop is confirmed if the goal turns out to have been cleared", async () => {
  const { clock, rollcall, state } = betweenTurns(async (method) => {
    if (method === "thread/goal/set") throw new Error("No goal exists.")
    return { goal: null, data: [] }
  })
  clock.advance(2000)
  const stopped = rollcall.stop("root")
  await expect.poll(() => state()[0]).toBeUndefined()
  clock.advance(250)
  expect(await stopped).toEqual({ confirmed: [], unconfirmed: [] })
})
