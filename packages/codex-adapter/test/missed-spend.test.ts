import { expect, test, vi } from "vitest"
import { unseenInHistory } from "../src/control/missed-spend.ts"

const entry = (turnId: string, item: object, startedAtMs = 0, completedAtMs = startedAtMs) => ({
  turnId,
  item,
  startedAtMs,
  completedAtMs,
})
const prompt = (turnId: string) => entry(turnId, { type: "userMessage" })
const thought = entry("t2", { type: "reasoning" }, 10, 20)
const mail = (at: number) => entry("r1", { kind: "interacted", agentThreadId: "child" }, at)

/** The histories are oldest first, and the turn "t1" was seen. */
async function gapsIn(histories: Record<string, Array<object>>, mayListItems = true) {
  const request = vi.fn(async (_: string, { threadId, limit, cursor = 0 }) => {
    const all = histories[threadId]!.toReversed()
    const next = Number(cursor) + limit
    return { data: all.slice(Number(cursor), next), nextCursor: next < all.length ? String(next) : null }
  })
  const missed = Object.keys(histories).map((id) => ({
    id,
    since: id === "root" ? null : "t2",
    hasAllTurns: true,
    mayListItems,
  }))
  const gaps = await unseenInHistory({ request, local: new Map() }, missed)
  return { gaps, requests: request.mock.calls.length }
}

test.each([
  ["a prompt for each turn", { child: [prompt("t2"), thought, prompt("t3")] }, undefined],
  ["two prompts in a turn that was seen", { child: [prompt("t1"), prompt("t1"), prompt("t2")] }, undefined],
  ["two prompts in a turn that was missed", { child: [prompt("t2"), prompt("t2")] }, "call_abandoned"],
  ["mail during its reasoning", { root: [mail(15)], child: [thought] }, "call_abandoned"],
  ["mail after its reasoning", { root: [mail(25)], child: [thought] }, undefined],
  ["a review", { child: [entry("t2", { type: "enteredReviewMode" })] }, "partly_reported"],
])("a history with %s", async (_, histories, reason) => {
  expect((await gapsIn(histories)).gaps).toEqual(reason ? [{ type: "gap", id: "child", reason }] : [])
})

test("a long history is not read to its start, and so is not vouched for", async () => {
  const child = Array.from({ length: 5000 }, () => thought)
  expect(await gapsIn({ child })).toMatchObject({ gaps: [{ reason: "partly_reported" }], requests: 11 })
})

test("an old version is not asked for items", async () => {
  expect(await gapsIn({ child: [thought] }, false)).toEqual({ gaps: [], requests: 0 })
})
