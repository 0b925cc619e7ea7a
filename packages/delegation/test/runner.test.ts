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
  rollcall = createRollcall(),
} = {}) {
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
  return { rollcall, delegation, connection, log, tell, spawn, begun }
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

const DOLLAR_A_TOKEN = { input: 1e6, output: 1e6 }
const ends = (id) => ({ type: "report", id, status: "completed" })
const billed = (id, inputTokens, costUsd) => ({
  type: "tally",
  id,
  tokens: tokens(inputTokens),
  steps: 1,
  costUsd,
  incompleteReason: null,
})

test("cache writes and reasoning reach the child, and its estimate is at the model that ran", async () => {
  const rollcall = createRollcall({ prices: { "small-2": { ...DOLLAR_A_TOKEN, cacheWrite: 2e6 } } })
  const { tell, spawn, begun } = setUp({ rollcall, prices: { small: { input: 1e6, cacheWrite: 3e6, output: 0 } } })
  const { ended } = spawn()
  await begun()
  const spent = { ...tokens(100), outputTokens: 9, cacheWriteTokens: 40, reasoningTokens: 4 }
  tell({ type: "describe", id: "thread", model: "small-2" }, { type: "total", id: "thread", tokens: spent })
  tell(ends("thread"))
  expect((await ended).subagent).toMatchObject({ model: "small", usage: spent, costUsd: 180, estimatedCostUsd: 149 })
  expect(rollcall.root("root").tree).toMatchObject({ usage: spent, costUsd: 180, estimatedCostUsd: 149 })
})

test("a root counts a delegated thread's bill once, beside its own bill on the same provider", async () => {
  const prices = { small: DOLLAR_A_TOKEN }
  const rollcall = createRollcall({ prices })
  const { connection, tell, spawn, begun } = setUp({ rollcall, reportsUsd: true })
  connection.declareRoot("main", "root")
  tell({ type: "describe", id: "main", model: "small" }, { type: "active", id: "main" })
  const { id, ended } = spawn()
  await begun()
  const paid = { type: "call", id: "native", messageId: "1", tokens: tokens(30), exact: true, costUsd: 1 }
  tell({ type: "register", id: "native", parentId: "thread", model: "small" }, paid)
  expect(rollcall.root("root").tree).toMatchObject({ costUsd: 1, costComplete: false })
  tell(ends("native"))
  tell(billed("thread", 100, 5), ends("thread"))
  expect((await ended).subagent.costUsd).toBeNull()
  tell(billed("main", 7, 2), ends("main"))

  const restarted = createRollcall({ prices })
  restarted.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
  for (const each of [rollcall, restarted]) {
    expect(each.spending(id)).toMatchObject({ costUsd: 5, costComplete: true, estimatedCostUsd: 130 })
    expect(each.root("root").tree).toMatchObject({
      usage: { ...tokens(137), complete: true },
      costUsd: 7,
      costComplete: true,
      estimatedCostUsd: 137,
      estimateComplete: true,
    })
  }
})

test("a bill from before a native child's last call is a lower bound", async () => {
  const { rollcall, tell, spawn, begun } = setUp({ reportsUsd: true })
  const { id, ended } = spawn()
  await begun()
  tell({ type: "register", id: "native", parentId: "thread" })
  tell(billed("thread", 100, 5), ends("thread"))
  tell({ type: "total", id: "native", tokens: tokens(30) })
  tell(ends("native"))
  await ended
  expect(rollcall.spending(id)).toMatchObject({ costUsd: 5, costComplete: false })
})

test("a guard stops a delegated thread whose bill passes the root's cap", async () => {
  const rollcall = createRollcall({ guard: { usdPerRoot: 4, action: "stop" } })
  const { log, tell, spawn, begun } = setUp({ rollcall, reportsUsd: true })
  const { ended } = spawn()
  await begun()
  tell({ type: "register", id: "native", parentId: "thread" }, ends("native"))
  tell(billed("thread", 100, 5))
  expect((await ended).subagent).toMatchObject({ status: "cancelled", stoppedBy: "guard" })
  expect(log.slice(2)).toEqual(["stop", "release"])
})
