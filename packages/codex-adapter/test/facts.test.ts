import { expect, test } from "vitest"
import { frames, live, ROOT, saved, WORKER } from "./panel.ts"

const cwd = "/demo/project"
/** A dollar, or ten, for a thousand tokens of input. */
const priceOf = (dollars: number) => ({ input: dollars * 1000, cacheWrite: dollars * 1000, output: 0 })
const prices = { "gpt-5.5": priceOf(1), "gpt-5.6-luna": priceOf(10), other: priceOf(100) }

test.each([
  ["live", async () => live(frames, { prices }), "A title"],
  ["saved", () => saved({ prices }), "Delegate."],
])("a child and its root have their facts, and each turn its own model's price, %s", async (_, read, title) => {
  const rollcall = await read()
  expect(rollcall.get(WORKER)).toMatchObject({
    model: "gpt-5.5",
    effort: "high",
    cwd,
    contextWindow: 258_400,
    usage: { inputTokens: 15_500, reasoningTokens: 7, cacheWriteTokens: 9, complete: true },
    estimatedCostUsd: expect.closeTo(11.2 + 43),
  })
  expect(rollcall.root(ROOT)).toMatchObject({ title, cwd, model: "gpt-5.5" })
})

const firstCall = frames.findIndex(({ method }) => method === "turn/plan/updated")
const { turnId } = frames[firstCall].params

test("a model that is set during a turn counts from the next, and a rerouted turn alone has the other model", () => {
  const settings = frames.find(({ method }) => method === "thread/settings/updated")
  const early = frames.filter((frame) => frame !== settings).toSpliced(firstCall, 0, settings)
  expect(live(early, { prices }).get(WORKER)?.estimatedCostUsd).toBeCloseTo(11.2 + 43)
  const rerouted = { method: "model/rerouted", params: { threadId: WORKER, turnId, toModel: "other" } }
  expect(live(frames.toSpliced(firstCall, 0, rerouted), { prices }).get(WORKER)?.estimatedCostUsd).toBeCloseTo(
    1120 + 43,
  )
})

test("a resumed root has its first prompt as a title, and an older version's model, which stands beside the thread", () => {
  const resumed = { id: 2, result: { thread: { id: "root", preview: "Fix it.", cwd }, model: "gpt-5" } }
  expect(live([resumed]).root("root")).toMatchObject({ title: "Fix it.", cwd, model: "gpt-5" })
})
