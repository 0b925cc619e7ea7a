import { createRollcall } from "@agent-rollcall/core"
import { createThread } from "@agent-rollcall/node/adapter"
import { expect, onTestFinished, test, vi } from "vitest"
import { createDelegation, threadRunner } from "../src/index.ts"

const tokens = (inputTokens) => ({ inputTokens, cachedInputTokens: 0, outputTokens: 0 })

/** A provider whose frames are signals, which the test sends. It confirms every Stop. */
function setUp({
  reportsUsd = false,
  starting = Promise.resolve(),
  releasing = Promise.resolve(),
  prices = undefined,
} = {}) {
  const rollcall = createRollcall()
  const log = []
  const adapter = {
    name: "fake",
    detect: () => false,
    open: () => ({ translate: (signal) => ({ threadId: signal.id, signals: [signal] }) }),
  }
  const connection = rollcall.attach(adapter)
  const tell = (...signals) => connection.signal(signals)
  async function start({ rootId, model }) {
    log.push(`start ${model}`)
    await starting
    const thread = await createThread(rollcall, connection, {
      threadId: "thread",
      rootId,
      beginTurn: async (prompt) => log.push(prompt),
      release: () => (log.push("release"), releasing),
      assertOpen() {},
      closed: new Promise(() => {}),
    })
    const stop = async () => (log.push("stop"), tell({ type: "report", id: "thread", status: "interrupted" }))
    return { ...thread, stop }
  }
  const runner = threadRunner({ open: () => ({ start, close: async () => {} }), reportsUsd })
  const options = { runners: { fake: runner }, default: { provider: "fake", model: "small" }, prices }
  const delegation = createDelegation(rollcall, options)
  onTestFinished(delegation.close)
  const spawn = (more = {}) => delegation.spawn({ parentId: "root", name: "child", instructions: "Go.", ...more })
  const begun = () => vi.waitFor(() => expect(log).toContain("Go."), { interval: 1 })
  return { rollcall, delegation, log, tell, spawn, begun }
}

test("own spend is committed as it comes, and a native child's goes to the budget alone", async () => {
  const { rollcall, delegation, log, tell, spawn, begun } = setUp()
  delegation.setBudget("root", { tokens: 1000 })
  const { id, ended } = spawn()
  await begun()
  tell({ type: "total", id: "thread", tokens: tokens(100) })
  expect(rollcall.get(id)).toMatchObject({ steps: 1, usage: tokens(100) })
  tell({ type: "register", id: "native", parentId: "thread" }, { type: "total", id: "native", tokens: tokens(30) })
  tell({ type: "report", id: "thread", status: "completed", result: "Done." })
  expect(rollcall.get(id)).toMatchObject({ status: "waiting", waitingOn: "children" })
  tell({ type: "report", id: "native", status: "completed" })
  expect((await ended).subagent).toMatchObject({ result: "Done.", usage: { ...tokens(100), complete: true } })
  expect(delegation.remaining("root").tokens).toBe(870)
  expect(log).toEqual(["start small", "Go.", "release"])
})

test("a provider's bill is not added to the app's price for the same calls", async () => {
  const { tell, spawn, begun } = setUp({ reportsUsd: true, prices: { small: { input: 1000, output: 1000 } } })
  const { ended } = spawn()
  await begun()
  const tally = { type: "tally", id: "thread", tokens: tokens(100), steps: 1, incompleteReason: null }
  tell({ ...tally, costUsd: null })
  tell({ ...tally, costUsd: 0.25 }, { type: "report", id: "thread", status: "completed" })
  expect((await ended).subagent).toMatchObject({ steps: 1, costUsd: 0.25 })
})

test("a spent budget stops the thread, and a bill that never came is not zero", async () => {
  const { log, tell, spawn, begun } = setUp({ reportsUsd: true })
  const { ended } = spawn({ budget: { tokens: 50 } })
  await begun()
  tell({ type: "total", id: "thread", tokens: tokens(100) })
  const usage = { ...tokens(100), complete: false }
  expect((await ended).subagent).toMatchObject({ cause: "budget_exhausted", usage, costUsd: null })
  expect(log.slice(2)).toEqual(["stop", "release"])
})

test("a failed turn fails the child with the provider's error", async () => {
  const { tell, spawn, begun } = setUp()
  const { ended } = spawn()
  await begun()
  tell({ type: "report", id: "thread", status: "failed", error: "Overloaded." })
  expect((await ended).subagent).toMatchObject({ status: "failed", error: "Overloaded.", usage: { complete: false } })
})

test("a cancel during the launch closes the thread and sends nothing", async () => {
  let launch
  const { log, spawn } = setUp({ starting: new Promise((resolve) => (launch = resolve)) })
  const child = spawn()
  await vi.waitFor(() => expect(log).toHaveLength(1), { interval: 1 })
  const cancelled = child.cancel()
  launch()
  expect(await cancelled).toMatchObject({ status: "cancelled", steps: 0 })
  expect(log).toEqual(["start small", "release"])
})

test("a thread may spend its last step, and runs again when it is woken", async () => {
  const { rollcall, tell, spawn, begun } = setUp()
  const { id, ended } = spawn({ budget: { steps: 2 } })
  await begun()
  const done = (result) => ({ type: "report", id: "thread", status: "completed", result })
  tell({ type: "register", id: "native", parentId: "thread" }, { type: "total", id: "thread", tokens: tokens(1) })
  tell(done("Started."))
  expect(rollcall.get(id).status).toBe("waiting")
  tell({ type: "active", id: "thread" }, { type: "report", id: "native", status: "completed" })
  expect(rollcall.get(id).status).toBe("running")
  tell({ type: "total", id: "thread", tokens: tokens(2) }, done("Done."))
  expect((await ended).subagent).toMatchObject({ status: "completed", result: "Done.", steps: 2 })
})

test("a thread that wakes and overspends while it is being closed is stopped", async () => {
  let release
  const { log, tell, spawn, begun } = setUp({ releasing: new Promise((resolve) => (release = resolve)) })
  const { ended } = spawn({ budget: { tokens: 100 } })
  await begun()
  tell({ type: "report", id: "thread", status: "completed" })
  await vi.waitFor(() => expect(log).toContain("release"), { interval: 1 })
  tell({ type: "active", id: "thread" }, { type: "total", id: "thread", tokens: tokens(500) })
  expect(log.at(-1)).toBe("stop")
  release()
  expect((await ended).subagent.cause).toBe("budget_exhausted")
})
