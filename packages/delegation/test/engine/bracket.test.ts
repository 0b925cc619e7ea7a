import { createRollcall, UnknownId } from "@agent-rollcall/core"
import { createJournaled } from "@agent-rollcall/core/internal"
import { describe, expect, it } from "vitest"
import { call, forever, gate, idle, setUp, untilAborted } from "./harness.ts"

describe("ends", () => {
  it("completes with the value, and fails with the error", async () => {
    const { spawn, delegation } = setUp()
    expect(await spawn("a", () => "done").ended).toMatchObject({
      value: "done",
      subagent: { status: "completed", result: "done", origin: "app", run: 1, costUsd: null },
    })
    const work = () => {
      throw new Error("no binary")
    }
    const { subagent } = await delegation.spawn({ parentId: "root", name: "b", work }).ended
    expect(subagent).toMatchObject({
      status: "failed",
      error: "no binary",
      usage: { incompleteReason: "not_reported" },
    })
    expect(await delegation.cancel("a")).toMatchObject({ status: "completed" })
  })

  it("gives a child that never started an exact zero", async () => {
    const { spawn, ran } = setUp()
    expect(await spawn("a", forever).cancel("not needed")).toMatchObject({
      status: "cancelled",
      error: "not needed",
      costUsd: 0,
      usage: { inputTokens: 0, complete: true },
    })
    await idle()
    expect(ran).toEqual([])
  })

  it("ends deaf work at the deadline, and counts nothing later", async () => {
    const { spawn, clock, state, rollcall, delegation } = setUp({ concurrency: 1 })
    delegation.setBudget("root", { tokens: 100 })
    const late = gate()
    const child = spawn(
      "a",
      async (context) => {
        context.commit(call(7))
        const open = context.beginCall()
        await late.passed
        open.commit(call(50))
      },
      { timeoutMs: 100, budget: { tokens: 80 } },
    )
    const next = spawn("b", () => "ok")
    await idle()
    clock.advance(5099)
    expect(state("a")).toBe("running")
    clock.advance(1)
    const { subagent } = await child.ended
    expect(subagent).toMatchObject({ cause: "timeout", usage: { inputTokens: 7, incompleteReason: "call_abandoned" } })
    expect((await next.ended).value).toBe("ok")
    late.open()
    await idle()
    expect(rollcall.get("a")).toBe(subagent)
    expect(delegation.remaining("root")).toEqual({ tokens: 93 })
  })

  it("is held up by no callback, and tells the parent once", async () => {
    const { spawn, told, diagnostics } = setUp()
    await spawn("a", () => 1, { onEnd: forever }).ended
    await spawn("b", () => 1, { onEnd: () => Promise.reject(new Error("oops")) }).ended
    await idle()
    expect(told).toEqual(["a", "b"])
    expect(diagnostics).toMatchObject([{ code: "listener_failed", message: expect.stringContaining("oops") }])
  })

  it("shuts down with one cause for all, and tells no parent", async () => {
    const { spawn, delegation, state, told } = setUp()
    spawn("a", untilAborted)
    spawn("b", forever, { dependsOn: ["a"] })
    await idle()
    await delegation.close()
    expect([state("a"), state("b"), told]).toEqual(["cancelled shutdown", "cancelled shutdown", []])
    expect(() => spawn("c", forever)).toThrow(expect.objectContaining({ reason: "closed" }))
  })

  it("starts a successor only after all under its key have ended, with their budget", async () => {
    const { spawn, delegation, state, ran } = setUp({ maxFanOut: 1 })
    delegation.setBudget("root", { tokens: 10 })
    const keyed = { key: "review", budget: { tokens: 10 } }
    const slow = gate()
    spawn("a", () => slow.passed, keyed)
    await idle()
    spawn("b", forever, keyed)
    const last = spawn("c", () => "new", keyed)
    await idle()
    expect(["a", "b", "c"].map(state)).toEqual(["running", "cancelled superseded", "pending"])
    slow.open()
    expect((await last.ended).value).toBe("new")
    expect([state("a"), ran]).toEqual(["cancelled superseded", ["a", "c"]])
  })

  it("lets a listener cancel before the work, and forget at the end", async () => {
    const { spawn, rollcall, delegation, ran } = setUp()
    rollcall.subscribe(({ type, subagent }) => {
      if (subagent.status === "running") void delegation.cancel(subagent.id)
      if (type === "ended") rollcall.forget("root")
    })
    expect((await spawn("a", forever).ended).subagent).toMatchObject({ status: "cancelled", endedAt: 0 })
    expect(ran).toEqual([])
    await expect(delegation.cancel("a")).rejects.toThrow(UnknownId)
    expect((await spawn("a", forever).ended).subagent.run).toBe(1)
  })

  it("runs no work for a Rollcall that is closed", async () => {
    const { spawn, rollcall, ran } = setUp()
    const before = spawn("a", untilAborted)
    await idle()
    rollcall.close()
    expect((await before.ended).subagent.cause).toBe("connection_lost")
    expect((await spawn("b", forever).ended).subagent.cause).toBe("shutdown")
    expect(ran).toEqual(["a"])
  })

  it.each(["loads", "fails"])("does not wait for a store that %s", async (fate) => {
    const [rollcall, journal] = createJournaled({}, { seq: 0, wake: () => {} })
    const { spawn } = setUp({}, rollcall)
    const works = spawn("a", ({ id }) => rollcall.createRootUnder(id))
    const cancelled = spawn("b", forever).cancel()
    await idle()
    expect(rollcall.list().map(({ status }) => status)).toEqual(["completed", "cancelled"])
    if (fate === "fails") journal.failed(new Error("disk full"))
    else journal.loaded(journal.wanted(), { position: { seq: 0, version: 0 }, rows: [] })
    await idle()
    if (journal.take() !== null) journal.committed(1)
    expect((await works.ended).value).toBe("a/1")
    expect(await cancelled).toBe(rollcall.get("b"))
  })

  it("can be made before a restore", () => {
    const { rollcall } = setUp()
    expect(() => rollcall.restore(createRollcall().snapshot())).not.toThrow()
  })
})

describe("descendants", () => {
  it("waits for them once its work has returned, and a cancel then beats the result", async () => {
    const { spawn, state } = setUp({ concurrency: 1 })
    const parent = spawn("a", (context) => context.spawn({ id: "b", name: "b", work: untilAborted }).id)
    await idle()
    expect(["a", "b"].map(state)).toEqual(["waiting children", "running"])
    expect(await parent.cancel()).toMatchObject({ status: "cancelled", result: null })
    expect(state("b")).toBe("cancelled cancel_requested")
  })

  it("cancels them when its work fails", async () => {
    const { spawn, state } = setUp()
    await spawn("a", (context) => {
      context.spawn({ id: "b", name: "b", work: untilAborted })
      throw new Error("broken")
    }).ended
    expect(["a", "b"].map(state)).toEqual(["failed reported", "cancelled cancel_requested"])
  })

  it("awaits a provider's own child, and stops it and the app's child under it", async () => {
    const { spawn, rollcall, state } = setUp()
    const connection = rollcall.attach(
      {
        name: "fake",
        detect: () => false,
        open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
        control: ({ signal }) => ({ stop: async ({ id }) => signal([{ type: "report", id, status: "interrupted" }]) }),
      },
      { request: async () => {} },
    )
    const parent = spawn("a", ({ id }) => {
      connection.declareRoot("thread", rollcall.createRootUnder(id))
      connection.signal([
        { type: "register", id: "native", parentId: "thread" },
        { type: "active", id: "native" },
      ])
    })
    await idle()
    expect(state("a")).toBe("waiting children")
    spawn("b", untilAborted, { parentId: "native" })
    await idle()
    await parent.cancel()
    expect(["a", "native", "b"].map((id) => rollcall.get(id)?.status)).toEqual([
      "cancelled",
      "interrupted",
      "cancelled",
    ])
  })

  it("is left alone by a Stop unless asked for", async () => {
    const { spawn, rollcall, state } = setUp()
    spawn("a", untilAborted)
    await idle()
    await rollcall.stop("root")
    expect(state("a")).toBe("running")
    expect(await rollcall.stop("root", { includeAppOwned: true })).toEqual({ confirmed: ["a"], unconfirmed: [] })
  })

  it("nests to a depth of 2,000, and cancels them all", async () => {
    const { spawn, delegation, rollcall } = setUp({ maxDepth: 2000 })
    for (let n = 0; n < 2000; n++) spawn(`c${n}`, () => {}, { parentId: n === 0 ? "root" : `c${n - 1}` })
    await delegation.cancel("c0")
    expect(rollcall.list({ status: "cancelled" })).toHaveLength(2000)
  })
})

describe("roles", () => {
  const tiers = [
    { provider: "small", model: "s" },
    { provider: "large", model: "l" },
  ]

  it("moves up as a new run, and only the last end reaches dependents and the parent", async () => {
    const { spawn, events, told, rollcall } = setUp({ roles: { reviewer: tiers } })
    const settled: Array<boolean> = []
    rollcall.subscribe(({ type }) => type === "ended" && settled.push(rollcall.isSettled("a")))
    spawn(
      "a",
      ({ tier, commit }) => {
        commit(call(5))
        if (tier?.provider === "small") throw new Error("too hard")
        return tier?.model
      },
      { role: "reviewer", model: "ignored" },
    )
    expect((await spawn("b", ({ upstream }) => upstream[0]?.value, { dependsOn: ["a"] }).ended).value).toBe("l")
    expect(events.filter(({ type, subagent }) => type === "ended" && subagent.id === "a")).toMatchObject([
      { subagent: { status: "failed", run: 1, provider: "small", model: "s" } },
      { subagent: { status: "completed", run: 2, provider: "large", usage: { inputTokens: 10, complete: true } } },
    ])
    expect([told, settled]).toEqual([
      ["a", "b"],
      [false, true, true],
    ])
  })

  it("does not move up after a cancel", async () => {
    const { spawn, ran } = setUp({ roles: { reviewer: tiers } })
    const child = spawn("a", untilAborted, { role: "reviewer" })
    await idle()
    expect([(await child.cancel()).run, ran]).toEqual([1, ["a"]])
  })

  it("gives instructions to the default runner, with the model asked for", async () => {
    const { delegation } = setUp({
      default: tiers[0],
      runners: { small: { reportsUsd: false, run: async (text, { tier }) => `${text} ${tier?.model}` } },
    })
    const child = delegation.spawn({ parentId: "root", name: "a", instructions: "go", model: "m" })
    expect((await child.ended).subagent).toMatchObject({ result: "go m", prompt: "go", provider: "small" })
  })
})

describe("refusals", () => {
  it.each([
    ["unknown_role", { role: "constructor" }, "Known roles: reviewer"],
    ["no_runner", { role: "reviewer", work: undefined, instructions: "go" }, '"codex"'],
    ["invalid", { work: undefined }, "instructions"],
    ["invalid", { id: "open" }, "taken"],
    ["invalid", { budget: { tokens: -1 } }, "budget.tokens"],
    ["invalid", { reserve: { steps: 1 } }, "reserve.steps"],
    ["invalid", { timeoutMs: NaN }, "timeoutMs"],
    ["unknown_dependency", { dependsOn: ["nobody"] }, "nobody"],
    ["cycle", { dependsOn: ["new"] }, "itself"],
    ["cycle", { parentId: "inner", dependsOn: ["open"] }, "open"],
    ["cycle", { parentId: "open", dependsOn: ["after"] }, "after"],
    ["parent_ended", { parentId: "over" }, "over"],
    ["too_deep", { parentId: "inner" }, "2 deep"],
    ["too_many", {}, "2 open"],
    ["unmeasurable", { parentId: "open", budget: { usd: 1 } }, "no model"],
  ])("%s: %j", async (reason, spec, words) => {
    const { spawn, events } = setUp({ roles: { reviewer: [{ provider: "codex" }] }, maxDepth: 2, maxFanOut: 2 })
    await spawn("over", () => {}).ended
    spawn("open", forever)
    spawn("inner", forever, { parentId: "open" })
    spawn("after", forever, { dependsOn: ["open"] })
    await idle()
    events.length = 0
    expect(() => spawn("new", forever, spec)).toThrow(
      expect.objectContaining({ reason, message: expect.stringContaining(words) }),
    )
    await idle()
    expect(events).toEqual([])
  })

  it("names a wrong option", () => {
    expect(() => setUp({ concurrency: 0 })).toThrow("concurrency")
    expect(() => setUp({ roles: { empty: [] } })).toThrow("roles.empty")
    expect(() => setUp({ prices: { m: { input: NaN, output: 1 } } })).toThrow("prices.m")
  })
})
