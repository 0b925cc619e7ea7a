import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { APP } from "../src/internal.ts"
import { ids, register, report, run, setup, signalAdapter, tokens } from "./harness.ts"

/** A provider that stops whoever it is asked to. */
function obeying(rollcall, name, end, asked) {
  const control = ({ signal }) => ({
    async stop({ id }) {
      asked.push(id)
      signal([end(id)])
    },
  })
  return rollcall.attach({ ...signalAdapter(name), control }, { request: async () => {} })
}

const unreachable = (subagents) => subagents.map((each) => ({ ...each, can: { stop: false, send: false } }))

/** root ─ native ─ mine ─ (thread) ─ deep, and `top`, of the app's too, directly under the root. */
function mixedTree() {
  const { rollcall, events } = setup()
  const asked = []
  const interrupted = (id) => report(id, "interrupted")
  const provider = obeying(rollcall, "test", interrupted, asked)
  const app = obeying(rollcall, APP, (id) => report(id, "cancelled", { cause: "cancel_requested" }), asked)
  const other = obeying(rollcall, "other", interrupted, asked)
  provider.push([run("root"), register("native"), run("native")])
  app.declareRoot("root", "root")
  app.signal([register("mine", "native"), run("mine", "1", { tier: { provider: "other", model: "small" } })])
  app.signal([register("top"), run("top")])
  const threadRoot = other.declareRoot("thread", rollcall.createRootUnder("mine"))
  other.push([run("thread"), register("deep", "thread"), run("deep")])
  return { rollcall, events, app, other, asked, threadRoot }
}

test("children of the app's and of two providers make one tree, also after a restore", () => {
  const { rollcall } = mixedTree()
  expect(rollcall.list()).toMatchObject([
    { id: "native", parentId: null, rootId: "root", origin: "provider" },
    { id: "mine", parentId: "native", rootId: "root", origin: "app", provider: "other", model: "small" },
    { id: "top", parentId: null, rootId: "root", origin: "app", provider: "app" },
    { id: "deep", parentId: "mine", rootId: "root", origin: "provider", provider: "other" },
  ])
  expect(ids(rollcall.children("mine"))).toEqual(["deep"])

  const restored = createRollcall()
  restored.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
  expect(restored.list()).toEqual(unreachable(rollcall.list()))
  expect(restored.recover().map(({ cause }) => cause)).toEqual(Array(4).fill("host_restarted"))
  expect(restored.isSettled("root")).toBe(true)
})

test("Stop leaves the app's children, and all under them, alone unless asked", async () => {
  const { rollcall, asked } = mixedTree()
  await rollcall.stop("root")
  expect(asked.splice(0)).toEqual(["root", "native"])
  expect(ids(rollcall.list({ status: "running" }))).toEqual(["mine", "top", "deep"])

  const { confirmed } = await rollcall.stop("root", { includeAppOwned: true })
  expect(confirmed.toSorted()).toEqual(["mine", "top"])
  expect(rollcall.get("mine")).toMatchObject({ status: "cancelled", cause: "cancel_requested", inferred: false })
})

test("a thread under a subagent is stopped, awaited and forgotten by itself", async () => {
  const { rollcall, other, asked, threadRoot } = mixedTree()
  other.push(report("thread"))
  expect(rollcall.isSettled(threadRoot)).toBe(false)
  const settled = rollcall.settled(threadRoot)
  await rollcall.stop(threadRoot)
  expect(asked).toEqual(["thread", "deep"])
  expect(await settled).toMatchObject([{ id: "deep", status: "interrupted" }])
  expect(rollcall.forget(threadRoot)).toBe(true)
  expect(rollcall.list().map(({ status }) => status)).toEqual(["running", "running", "running", "interrupted"])

  const restored = createRollcall()
  restored.restore(rollcall.snapshot())
  expect(restored.list()).toEqual(unreachable(rollcall.list()))
})

test("a tally is the whole spend, and is exact for a cancelled child if its keeper says so", () => {
  const { rollcall, app } = mixedTree()
  app.signal([{ type: "tally", id: "top", tokens: tokens(5, 2), steps: 3, costUsd: 0.5, incompleteReason: null }])
  expect(rollcall.get("top").usage.incompleteReason).toBe("still_open")
  app.signal([report("top", "cancelled", { cause: "timeout" })])
  expect(rollcall.get("top")).toMatchObject({ steps: 3, costUsd: 0.5, usage: { inputTokens: 5, complete: true } })
})
