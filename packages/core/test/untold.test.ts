// What a wire cannot tell: how a run ends, whether there are other children, or which tokens were input.

import { describe, expect, it } from "vitest"
import { createRollcall, defaultLimits, manualClock } from "../src/index.ts"
import { provider, spawn } from "./fake-provider.ts"
import { ask, call, idle, register, report, root, run, say, signalAdapter, tokens, working } from "./harness.ts"

const { untoldMs, graceMs } = defaultLimits
const untold = (id) => ({ type: "untold", id })
const unsplit = (id, totalTokens) => ({ type: "unsplit", id, totalTokens })
const hides = (hidesChildren) => ({ type: "describe", id: "root", hidesChildren })

function untoldChild(options) {
  const context = working(options)
  context.push(untold("a"))
  return context
}

describe("a run whose end is never told", () => {
  it("keeps its tree from settling, and ends as unknown after the silence", async () => {
    const { clock, rollcall, get } = untoldChild()
    clock.advance(untoldMs - 1)
    expect(get("a").status).toBe("running")
    const settled = rollcall.settled("root")
    clock.advance(1)
    expect(get("a")).toMatchObject({ status: "unknown", cause: "lost_sight", inferred: true, endedAt: clock.now() })
    await settled
  })

  it("counts the silence from its last sign, which a repeat of the signal is not", () => {
    const { clock, push, get } = untoldChild()
    clock.advance(untoldMs - 1)
    push({ type: "output", id: "a" })
    clock.advance(untoldMs - 1)
    push(untold("a"))
    expect(get("a").status).toBe("running")
    clock.advance(1)
    expect(get("a").status).toBe("unknown")
  })

  it("is not silent while it waits for a person", () => {
    const { clock, push, get } = untoldChild()
    push(ask("a", "q"))
    clock.advance(3 * untoldMs)
    push({ type: "unwait", id: "a", requestId: "q" })
    clock.advance(untoldMs - 1)
    expect(get("a").status).toBe("running")
    clock.advance(1)
    expect(get("a").status).toBe("unknown")
  })

  it("opens again when it speaks, and falls silent again", () => {
    const { clock, push, get } = untoldChild()
    clock.advance(untoldMs)
    push(say("a", "Still here."))
    expect(get("a")).toMatchObject({ status: "running", run: 1 })
    clock.advance(untoldMs)
    expect(get("a").status).toBe("unknown")
  })

  it("gives way to a report, and leaves the next run alone", () => {
    const { clock, push, get } = untoldChild()
    push(report("a"))
    expect(get("a").status).toBe("completed")
    push(run("a", "t2"))
    clock.advance(2 * untoldMs)
    expect(get("a")).toMatchObject({ status: "running", run: 2 })
  })

  it("is unknown when its process exits, since it may have finished before", () => {
    const { connection, get } = untoldChild()
    connection.end("process_exited")
    expect(get("a")).toMatchObject({ status: "unknown", cause: "process_exited" })
  })

  it("is interrupted when its process exits after a Stop", async () => {
    const { rollcall, connection, push, stop } = provider({
      replies: { a: async () => connection.end("process_exited") },
    })
    push(spawn("a"), untold("a"))
    await stop("a")
    expect(rollcall.get("a")).toMatchObject({ status: "interrupted", cause: "process_exited" })
  })

  it("still falls silent after a snapshot", () => {
    const { rollcall, clock: before } = untoldChild()
    const clock = manualClock(before.now())
    const restored = createRollcall({ clock })
    restored.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
    restored.attach(signalAdapter())
    clock.advance(untoldMs)
    expect(restored.get("a")).toMatchObject({ status: "unknown", cause: "lost_sight" })
  })
})

describe("a report that the thread was torn down", () => {
  const tornDown = (more) => report("a", "interrupted", { ifOpen: true, ...more })

  it("ends a run that is under way", () => {
    const { push, get } = working()
    push(tornDown())
    expect(get("a")).toMatchObject({ status: "interrupted", cause: "reported" })
  })

  it("changes no end that is hinted or inferred", () => {
    const { clock, push, get } = working()
    push(idle("a"), tornDown())
    clock.advance(graceMs)
    push(tornDown())
    expect(get("a")).toMatchObject({ status: "completed", cause: "idle" })
  })

  it("begins no run", () => {
    const { push, get } = working()
    push(report("a"), tornDown({ run: { key: "t2", sorts: true } }))
    expect(get("a")).toMatchObject({ status: "completed", run: 1 })
  })
})

describe("a total with no split", () => {
  it("shows what passes the split figures, in every sum, and is not complete", () => {
    const { rollcall, push, get } = working()
    push(call("a", "m1", tokens(100, 10)), unsplit("a", 500), unsplit("a", 300), report("a"))
    const usage = { inputTokens: 100, outputTokens: 10, unsplitTokens: 390, complete: false }
    expect(get("a").usage).toMatchObject({ ...usage, incompleteReason: "partly_reported" })
    expect(rollcall.subtreeUsage("root")).toMatchObject(usage)
    expect(rollcall.root("root").tree.usage).toMatchObject(usage)
  })

  it("adds nothing once the split figures have caught up", () => {
    const { push, get } = working()
    push(unsplit("a", 110), call("a", "m1", tokens(100, 10)), report("a"))
    expect(get("a").usage).toEqual({ ...tokens(100, 10), complete: true, incompleteReason: null })
  })

  it("counts towards the guard's caps", () => {
    const rollcall = createRollcall({ guard: { tokensPerChild: 400, tokensPerRoot: 400 } })
    const trips = []
    rollcall.onGuard(({ cap, reached }) => void trips.push([cap, reached]))
    rollcall.attach(signalAdapter()).push([root(), register("a"), run("a"), unsplit("a", 500)])
    expect(Object.fromEntries(trips)).toEqual({ tokensPerChild: 500, tokensPerRoot: 500 })
  })
})

describe("a root that may hide children", () => {
  it("leaves its doubt with the subagent whose work it did", () => {
    const { rollcall } = working()
    const rootId = rollcall.createRootUnder("a")
    const thread = rollcall.attach(signalAdapter(), { prefix: "thread:", rootId })
    thread.push([root(), hides(true)])
    thread.end()
    expect(rollcall.forget(rootId)).toBe(true)
    expect(rollcall.root("root").mayHaveUnseenChildren).toBe(true)
  })

  it("says so in its record, its sums and a Stop's result, until that is taken back", async () => {
    const { rollcall, push } = working()
    push(call("a", "m1", tokens(100, 10)), report("a"), hides(true))
    expect(rollcall.root("root").mayHaveUnseenChildren).toBe(true)
    expect([rollcall.subtreeUsage("root").complete, rollcall.subtreeUsage("a").complete]).toEqual([false, false])
    expect(await rollcall.stop("root")).toMatchObject({ mayHaveUnseenChildren: true })
    const restored = createRollcall()
    restored.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
    expect(restored.root("root").mayHaveUnseenChildren).toBe(true)

    push(hides(false))
    expect(rollcall.root("root")).not.toHaveProperty("mayHaveUnseenChildren")
    expect(rollcall.subtreeUsage("root").complete).toBe(true)
    expect(await rollcall.stop("root")).toEqual({ confirmed: [], unconfirmed: [] })
  })
})
