import { setImmediate } from "node:timers/promises"
import { describe, expect, test, vi } from "vitest"
import { acp } from "../src/index.ts"
import { idle, running, setUp } from "./support.ts"

describe.each(["v1", "v2"] as const)("%s", (version) => {
  test("the schema check can fail", () => {
    expect(() => setUp(version).patch({ sessionId: 7 })).toThrow()
  })

  test.each([
    [idle("end_turn"), "completed", null],
    [idle("cancelled"), "interrupted", null],
    [idle("max_tokens"), "failed", "limit of tokens"],
    [idle("max_turn_requests"), "failed", "limit of model requests"],
    [idle("refusal"), "failed", "refused"],
    [idle("error"), "failed", "did not say why"],
    [idle("error", { error: { code: -32603, message: "Boom." } }), "failed", "Boom."],
    [idle("_quota"), "unknown", "_quota"],
  ])("%j ends as %s, once", (state, status, error) => {
    const { patch, child, events } = setUp(version)
    for (const next of [running, running, state, state]) patch({ state: next })
    expect(child()).toMatchObject({ cause: "reported", run: 1, error: error && expect.stringContaining(error) })
    expect(events.slice(1)).toEqual([`ended ${status}`])
  })

  test("no state is terminal, and a bare idle is only a hint", () => {
    const { patch, child, clock } = setUp(version)
    for (const state of [running, idle("error"), { state: "requires_action" }]) patch({ state })
    expect(child()).toMatchObject({ status: "waiting", run: 2, error: null })
    for (const state of [running, idle()]) patch({ state })
    expect(child()?.status).toBe("running")
    clock.advance(2000)
    expect(child()).toMatchObject({ status: "completed", cause: "idle", run: 2 })
  })

  test("a patch with no state, a null one or a new kind of state moves nothing", () => {
    const { patch, child, clock } = setUp(version)
    patch({ title: "Kid", description: "Reviews", state: running })
    for (const fields of [{}, { state: null, title: null }, { state: { state: "_paused" } }]) patch(fields)
    clock.advance(2000)
    expect(child()).toMatchObject({ status: "running", name: "Kid", role: "Reviews" })
  })

  test.each([
    [running, "running"],
    [idle(), "completed"],
    [idle("refusal"), "failed"],
  ])("unknown gives way to %j, in the same run", (state, status) => {
    const { patch, child, clock } = setUp(version)
    for (const next of [running, { state: "unknown" }]) patch({ state: next })
    clock.advance(2000)
    expect(child()).toMatchObject({ status: "unknown", cause: "lost_sight" })
    patch({ state })
    clock.advance(2000)
    expect(child()).toMatchObject({ status, run: 1 })
  })
})

test("v2: however the mirror lags behind a child's own state or leads it, each run counts once", () => {
  const states = [running, idle("error"), running, idle("end_turn")]
  const orders = [...Array(256).keys()].map((bits) => bits.toString(2).padStart(8, "0"))
  // A channel that is first heard two runs late cannot be placed.
  for (const order of orders.filter((bits) => bits.replaceAll("0", "").length === 4 && !/^(000|111)/.test(bits))) {
    const { patch, update, child, events } = setUp("v2")
    update("root", "state_update", running)
    patch()
    const [own, mirror] = [[...states], [...states]]
    for (const bit of order) {
      if (bit === "0") update("kid", "state_update", own.shift()!)
      else patch({ state: mirror.shift() })
    }
    expect([child()?.run, events.slice(1)], order).toEqual([2, ["ended failed", "started running", "ended completed"]])
  }
})

test("v2: a child waits on its background work", () => {
  const { patch, child, clock } = setUp("v2")
  patch({ state: running })
  patch({ state: idle("end_turn", { background: [{ type: "terminal", terminalId: "t" }] }) })
  expect(child()).toMatchObject({ status: "waiting", waitingOn: "background" })
  patch({ state: idle("end_turn", { background: [] }) })
  clock.advance(2000)
  expect(child()).toMatchObject({ status: "completed", run: 1 })
})

test("v2: usage adds once a run, and is exact only if every run told it", () => {
  const { patch, child } = setUp("v2-unstable")
  const usage = { inputTokens: 10, outputTokens: 5, cachedReadTokens: 100, thoughtTokens: 2 }
  const apart = idle("end_turn", { usage: { ...usage, totalTokens: 117 } })
  const within = idle("end_turn", { usage: { ...usage, inputTokens: 110, totalTokens: 115 } })
  for (const state of [running, apart, apart, running, within]) patch({ state })
  expect(child()?.usage).toMatchObject({ inputTokens: 220, cachedInputTokens: 200, outputTokens: 12, complete: true })
  for (const state of [running, idle("end_turn"), running, within]) patch({ state })
  expect(child()?.usage).toMatchObject({ inputTokens: 330, incompleteReason: "partly_reported" })
})

test("usage is not complete when the run began on an earlier connection", () => {
  const { rollcall, connection, patch, child } = setUp("v2-unstable")
  patch({ state: running })
  connection.end("process_exited")
  const next = rollcall.attach(acp)
  for (const state of [running, idle("end_turn", { usage: { inputTokens: 9, outputTokens: 1, totalTokens: 10 } })]) {
    const update = { sessionUpdate: "subagent_update", sessionId: "kid", state }
    next.push({ method: "session/update", params: { sessionId: "root", update } })
  }
  expect(child()).toMatchObject({ status: "completed", usage: { inputTokens: 9, complete: false } })
})

describe("Stop", () => {
  function stoppable() {
    const request = vi.fn(async () => void scene.patch({ state: idle("cancelled") }))
    const scene = setUp("v1", { request })
    scene.patch({ state: running })
    return { ...scene, request }
  }

  test.each(["before", "after"])("asks a child whose leave comes %s it", async (when) => {
    const { rollcall, patch, request } = stoppable()
    const allow = () => [patch({ capabilities: { cancel: {} } }), patch({ title: "Kid" })]
    if (when === "before") allow()
    const stopped = rollcall.stop("kid")
    if (when === "after") allow()
    expect(await stopped).toEqual({ confirmed: ["kid"], unconfirmed: [] })
    expect(request.mock.calls).toEqual([["session/cancel", { sessionId: "kid" }]])
  })

  test.each([null, {}, { cancel: null }])("does not ask once its capabilities are %j", async (capabilities) => {
    const { rollcall, patch, request, child, clock } = stoppable()
    patch({ capabilities: { cancel: {} } })
    patch({ capabilities })
    const stopped = rollcall.stop("kid")
    clock.advance(1000)
    expect((await stopped).unconfirmed).toEqual([{ id: "kid", reason: "Its provider cannot stop it." }])
    expect([request.mock.calls, child()?.status]).toEqual([[], "running"])
  })

  test("cancels once a child that begins while Stop waits for its leave", async () => {
    const request = vi.fn(async () => void patch({ state: idle("cancelled") }))
    const { rollcall, patch, connection } = setUp("v1", { request })
    connection.declareRoot("root")
    patch({ title: "Kid" })
    const stopped = rollcall.stop("kid")
    patch({ state: running, capabilities: { cancel: {} } })
    expect((await stopped).confirmed).toEqual(["kid"])
    expect(request).toHaveBeenCalledOnce()
  })

  test("does not cancel the next run of a child that ended while Stop waited for its leave", async () => {
    const { rollcall, patch, request, child } = stoppable()
    const stopped = rollcall.stop("kid")
    patch({ state: idle("end_turn") })
    expect((await stopped).confirmed).toEqual(["kid"])
    patch({ state: running, capabilities: { cancel: {} } })
    await setImmediate()
    expect([request.mock.calls, child()?.status]).toEqual([[], "running"])
  })

  test("does not use a leave that is for a later run", async () => {
    const { rollcall, patch, request, clock } = stoppable()
    patch({ state: idle() })
    clock.advance(1900)
    const stopped = rollcall.stop("kid")
    clock.advance(100)
    await stopped
    patch({ state: running, capabilities: { cancel: {} } })
    await setImmediate()
    expect(request).not.toHaveBeenCalled()
  })

  test("is not confirmed by unknown", async () => {
    const { rollcall, patch, request, clock } = stoppable()
    patch({ capabilities: { cancel: {} } })
    request.mockImplementation(async () => void patch({ state: { state: "unknown" } }))
    const stopped = rollcall.stop("kid")
    clock.advance(2000)
    expect((await stopped).unconfirmed).toEqual([{ id: "kid", reason: "Its provider lost sight of it." }])
  })
})
