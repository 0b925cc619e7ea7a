import { type GuardTrip, manualClock } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { exec, latch, setUp, VERSIONS } from "./harness.ts"

test.each(VERSIONS)("a Codex %s child that passes its cap is stopped, with its own child", async (version) => {
  const deep = latch()
  const { watch, model } = await setUp(version, {
    root: [{ spawn: ["spender"] }],
    spender: [
      { spawn: ["deep"], spends: 4000 },
      { ...exec("true", 30_000), spends: 4000, after: deep.after },
      { ...exec("true", 30_000), spends: 4000 },
      { hang: true },
    ],
    deep: [{ hang: true }],
  })
  const { rollcall, spawn, child, diagnostics } = watch({ guard: { tokensPerChild: 10_000, action: "stop" } })
  const trips: Array<GuardTrip> = []
  rollcall.onGuard((trip) => trips.push(trip))
  const thread = await (await spawn()).start()
  await thread.send("Delegate.")
  await expect.poll(() => model.open()).toContain("deep")
  deep.open()
  await thread.settled()

  const { inputTokens, outputTokens } = model.usageOf("spender")
  const reached = inputTokens + outputTokens
  expect(trips).toMatchObject([{ cap: "tokensPerChild", reached, subagentId: child("spender")?.id, action: "stop" }])
  for (const name of ["spender", "deep"])
    expect(child(name)).toMatchObject({ status: "interrupted", stoppedBy: "guard" })
  await expect.poll(() => model.open()).toEqual([])
  // The call that passed the cap, and at most the one that had begun when its figure came.
  expect(inputTokens).toBe(12_000)
  expect(model.requests.filter(({ agent }) => agent === "spender").length).toBeLessThanOrEqual(4)
  expect(diagnostics).toEqual([])
})

test("a silent child is stopped, and one whose command still prints is not", async () => {
  const { watch, model } = await setUp("v1", {
    root: [{ spawn: ["mute", "busy"] }],
    mute: [{ hang: true }],
    busy: [exec("while sleep 0.05; do echo tick; done", 30_000)],
  })
  const clock = manualClock()
  const { rollcall, spawn, child } = watch({ clock, guard: { silentMs: 1000, action: "stop" } })
  const trips: Array<GuardTrip> = []
  let ticks = 0
  rollcall.onGuard((trip) => trips.push(trip))
  rollcall.onDelta(({ kind }) => kind === "tool_result" && ticks++)
  const client = await spawn()
  await (await client.start()).send("Delegate.")
  await expect.poll(() => [model.open(), ticks > 0]).toEqual([["mute"], true])
  for (let step = 0; step < 2; step++) {
    const before = ticks
    await expect.poll(() => ticks).toBeGreaterThan(before)
    clock.advance(600)
  }
  await expect.poll(() => child("mute")).toMatchObject({ status: "interrupted", stoppedBy: "guard" })
  await expect.poll(() => model.open()).toEqual([])
  expect(trips).toMatchObject([{ cap: "silentMs", subagentId: child("mute")?.id }])
  expect(child("busy")?.status).toBe("running")
})
