import { describe, expect, test } from "vitest"
import {
  active,
  ask,
  call,
  hint,
  idle,
  key,
  linger,
  register,
  report,
  run,
  say,
  setup,
  signalAdapter,
  tokens,
  toolCall,
  toolResult,
  total,
  working,
} from "./harness.ts"

describe("rule 1: registration only makes a thread visible", () => {
  test.each(["completed", "failed", "interrupted"])("an early %s is replayed once", (status) => {
    const { push, news, get } = setup()
    push(run("a"), report("a", status, { result: "found", error: "why" }))
    expect(news()).toEqual([])
    push(register("a"), register("a"))
    expect(news()).toEqual(["started a running", `ended a ${status}`])
    expect(get("a")).toMatchObject({ result: "found", error: "why" })
  })

  test("only the latest settlement is replayed", () => {
    const { push, news, get } = setup()
    push(run("a"), report("a", "failed"), run("a", "t2"), report("a"), register("a"))
    expect(news()).toEqual(["started a running", "ended a completed"])
    expect(get("a").run).toBe(2)
  })

  test("a grace runs out before registration too", () => {
    const { push, news, clock } = setup()
    push(run("a"), hint("a", "unloaded", "interrupted"))
    clock.advance(2000)
    push(register("a"))
    expect(news()).toEqual(["started a running", "ended a interrupted"])
  })

  test("neither a root nor an unregistered thread is a subagent", () => {
    const { push, news, rollcall, connection } = setup()
    push(run("root"), run("stranger"), report("root"))
    connection.end()
    expect([news(), rollcall.list()]).toEqual([[], []])
  })

  test("a grandchild is held until its parent is visible", () => {
    const { push, news, get } = setup()
    push(register("b", "a"), report("b"))
    expect(news()).toEqual([])
    push(register("a"))
    expect(news()).toEqual(["started a pending", "started b running", "ended b completed"])
    expect([get("a").parentId, get("b").parentId, get("b").rootId]).toEqual([null, "a", "root"])
  })
})

test("rule 2: a repeated registration fills in details, and changes nothing else", () => {
  const { push, news, get } = setup()
  push(register("other"), register("a", "root", { role: "first", nickname: "stand-in" }), report("a"))
  expect(get("a").name).toBe("stand-in")
  news()
  push(register("a", "other", { role: "second", name: "Ada" }))
  expect(news()).toEqual(["updated a completed"])
  expect(get("a")).toMatchObject({ role: "first", name: "Ada", parentId: null })
})

describe("rule 3: an end closes a run", () => {
  test.each([
    ["a new run", run("a", "t2")],
    ["output with a new key", say("a", "more", { run: key("t2") })],
    ["a live notice", active("a")],
  ])("%s reopens the child", (_, frame) => {
    const { push, news, get } = working()
    push(report("a", "completed", { result: "first" }), frame)
    expect(news()).toEqual(["ended a completed", "started a running"])
    expect(get("a")).toMatchObject({ run: 2, result: null, cause: null, endedAt: null })
  })

  test.each([
    ["a repeated start", run("a")],
    ["a repeated end", report("a", "completed", { run: key("t1") })],
    ["a tool's late result", toolResult("a", "c1")],
    ["a stale notice", active("a", { at: 10 })],
  ])("%s does not reopen it", (_, frame) => {
    const { push, get } = working()
    push(report("a", "completed", { at: 5000 }), frame)
    expect(get("a")).toMatchObject({ status: "completed", run: 1 })
  })

  test("a run of which only the end is seen starts and ends", () => {
    const { push, news } = working()
    push(report("a"), report("a", "failed", { run: key("t2") }))
    expect(news()).toEqual(["ended a completed", "started a running", "ended a failed"])
  })

  test("a run that a notice opened takes the next new key", () => {
    const { push, get } = working()
    push(report("a"), active("a"), run("a", "t2"))
    expect(get("a")).toMatchObject({ status: "running", run: 2 })
  })

  test("the late end of an older run leaves the current one open", () => {
    const { push, get } = working()
    push(run("a", "t2"), report("a", "failed", { run: key("t1"), error: "old" }))
    expect(get("a")).toMatchObject({ status: "running", run: 2, error: null })
  })

  test("keys that sort give the order, and an unseen older run counts once", () => {
    const { push, get } = working()
    const older = report("a", "failed", { run: key("t0") })
    push(older, older)
    expect(get("a")).toMatchObject({ status: "running", run: 2 })
  })

  test("keys that do not sort are taken in the order of arrival", () => {
    const { push, get } = working()
    push(report("a", "failed", { run: { key: "t0", sorts: false } }))
    expect(get("a")).toMatchObject({ status: "failed", run: 2 })
  })

  test("a child waits until each request is answered, on the way in or out", () => {
    const { push, get, connection } = working()
    push(toolCall("a", "c1"), ask("a", "r1", { callId: "c1" }), ask("a", "r2", { reason: "input" }))
    expect(get("a")).toMatchObject({ status: "waiting", waitingOn: "approval" })
    push(toolResult("a", "c1"))
    expect(get("a").waitingOn).toBe("input")
    connection.sent({ type: "unwait", id: "a", requestId: "r2" })
    expect(get("a")).toMatchObject({ status: "running", waitingOn: null })
  })

  describe("lingering", () => {
    const done = report("a", "completed", { result: "first", mayLinger: true })

    test("a completed child goes back to waiting in the same run, and a repeated report leaves it there", () => {
      const { push, news, get, clock } = working()
      push(done, linger("a"), done)
      clock.advance(60_000)
      expect(news()).toEqual(["ended a completed", "started a waiting"])
      expect(get("a")).toMatchObject({ waitingOn: "background", run: 1 })
    })

    test.each([
      ["a new run", ({ push }) => push(run("a", "t2")), { status: "running", run: 2 }],
      ["a different report", ({ push }) => push(report("a", "interrupted")), { status: "interrupted", run: 1 }],
      ["an exit", ({ connection }) => connection.end("process_exited"), { status: "interrupted", run: 1 }],
    ])("%s moves it on", (_, act, expected) => {
      const context = working()
      context.push(done, linger("a"))
      act(context)
      expect(context.get("a")).toMatchObject(expected)
    })

    test("it is completed again, with its result, once it is no longer listed", () => {
      const { push, get, clock } = working()
      push(done, linger("a"), linger("a", false))
      clock.advance(2000)
      expect(get("a")).toMatchObject({ status: "completed", result: "first" })
    })

    test("a failed child does not linger", () => {
      const { push, news } = working()
      push(report("a", "failed"), linger("a"))
      expect(news()).toEqual(["ended a failed"])
    })
  })
})

describe("rule 4: reports beat hints", () => {
  const failure = hint("a", "system_error", "failed")
  const interruption = hint("a", "parent_interrupted", "interrupted")
  const unloaded = hint("a", "unloaded", "interrupted")

  test("a hint is held for 2 s, and the end bears the hint's time", () => {
    const { push, news, get, clock } = working()
    push(idle("a"))
    clock.advance(1999)
    expect(news()).toEqual([])
    clock.advance(1)
    expect(news()).toEqual(["ended a completed"])
    expect(get("a")).toMatchObject({ cause: "idle", inferred: true, endedAt: 1000 })
  })

  test("a report within the grace makes the only end, with the result", () => {
    const { push, events, clock } = working()
    push(unloaded, report("a", "completed", { result: "found" }))
    clock.advance(5000)
    expect(events).toMatchObject([
      { type: "ended", subagent: { status: "completed", result: "found", cause: "reported", inferred: false } },
    ])
  })

  test.each([active("a"), say("a", "still here")])("work drops a held hint: $type", (frame) => {
    const { push, news, clock } = working()
    push(idle("a"), frame)
    clock.advance(5000)
    expect(news()).toEqual([])
  })

  test("the end of the connection applies a held hint", () => {
    const { push, get, connection } = working()
    push(idle("a"))
    connection.end("process_exited")
    expect(get("a")).toMatchObject({ status: "completed", cause: "idle" })
  })

  test.each([
    [failure, idle("a")],
    [interruption, idle("a")],
    [idle("a"), unloaded],
    [failure, unloaded],
  ])("$source outranks a weaker hint in either order, and the grace does not restart", (winner, loser) => {
    for (const [first, second] of [
      [winner, loser],
      [loser, winner],
    ]) {
      const { push, get, clock } = working()
      push(first)
      clock.advance(1500)
      push(second)
      clock.advance(500)
      expect(get("a")).toMatchObject({ status: winner.status, cause: winner.source })
    }
  })

  test("each child has its own grace", () => {
    const { push, news, clock } = working()
    push(register("b"), run("b"), idle("a"))
    clock.advance(700)
    push(idle("b"))
    news()
    clock.advance(1999)
    expect(news()).toEqual(["ended a completed"])
    clock.advance(1)
    expect(news()).toEqual(["ended b completed"])
  })

  test("idle before any work is nothing", () => {
    const { push, get, clock } = setup()
    push(register("a"), idle("a"))
    clock.advance(5000)
    expect(get("a").status).toBe("pending")
  })

  test("the grace alone never applies hearsay to a working run", () => {
    const { push, get, clock, connection } = working()
    push(hint("a", "hearsay", "completed", { result: "so I heard" }))
    clock.advance(60_000)
    expect(get("a").status).toBe("running")
    connection.end()
    expect(get("a")).toMatchObject({ status: "completed", cause: "hearsay", result: "so I heard" })
  })

  test("hearsay ends a child that was never seen at work", () => {
    const { push, get, clock } = setup()
    push(register("a"), hint("a", "hearsay", "failed"))
    clock.advance(2000)
    expect(get("a")).toMatchObject({ status: "failed", cause: "hearsay" })
  })

  test("a report waits for the result that follows it, no longer than the grace", () => {
    const { push, get, clock } = working()
    push(register("b"), run("b"), ...["a", "b"].map((id) => report(id, "completed", { resultFollows: true })))
    push(hint("a", "call_returned", "completed", { result: "found" }))
    expect(get("a")).toMatchObject({ status: "completed", cause: "reported", result: "found" })
    expect(get("b").status).toBe("running")
    clock.advance(2000)
    expect(get("b")).toMatchObject({ status: "completed", cause: "reported", result: null })
  })

  test("in a replay, only the frames' times end a grace", () => {
    const { push, get, clock } = working({ time: "wire" })
    push(idle("a", { at: 100 }))
    clock.advance(60_000)
    push(active("root", { at: 2099 }))
    expect(get("a").status).toBe("running")
    push(active("root", { at: 2100 }))
    expect(get("a")).toMatchObject({ status: "completed", endedAt: 100 })
  })
})

describe("rule 5: corrections", () => {
  function inferred() {
    const context = working()
    context.push(idle("a"))
    context.clock.advance(2000)
    context.news()
    return context
  }

  test("a report corrects an inferred end, as an update", () => {
    const { push, news, get } = inferred()
    push(report("a", "failed", { error: "boom" }))
    expect(news()).toEqual(["updated a failed"])
    expect(get("a")).toMatchObject({ error: "boom", inferred: false, run: 1 })
  })

  test.each([active("a"), say("a", "still here")])("live work reopens it in the same run: $type", (frame) => {
    const { push, news, get } = inferred()
    push(frame)
    expect(news()).toEqual(["started a running"])
    expect(get("a")).toMatchObject({ run: 1, inferred: false })
  })

  test("another hint does not change it", () => {
    const { push, news, clock } = inferred()
    push(hint("a", "system_error", "failed"))
    clock.advance(5000)
    expect(news()).toEqual([])
  })

  test("nothing changes a reported end, but later frames supply its result and usage", () => {
    const { push, news, get, connection } = working()
    push(report("a"), report("a", "failed", { error: "no" }), report("a", "completed", { result: "late" }))
    push(total("a", tokens(5)))
    connection.end("process_exited")
    expect(news()).toEqual(["ended a completed", "updated a completed", "updated a completed"])
    expect(get("a")).toMatchObject({ result: "late", error: null, usage: { inputTokens: 5 } })
  })
})

describe("rule 6: what ends an open child", () => {
  test("a parent's end ends no child", () => {
    const { push, get, clock } = working()
    push(register("b", "a"), run("b"), report("a", "failed"), report("root", "interrupted"))
    clock.advance(60_000)
    expect(get("b").status).toBe("running")
  })

  test.each([
    ["process_exited", "interrupted"],
    ["connection_lost", "unknown"],
  ])("%s makes it %s", (cause, status) => {
    const { push, get, connection } = working()
    push(register("pending"))
    connection.end(cause, { detail: "gone" })
    for (const id of ["a", "pending"]) expect(get(id)).toMatchObject({ status, cause, inferred: true, error: "gone" })
  })
})

test("once a report has corrected a cut-off, notices are held to that report's time", () => {
  const { push, get, connection, rollcall } = working()
  push(active("root", { at: 100 }))
  connection.end("connection_lost")
  const next = rollcall.attach(signalAdapter())
  next.push(report("a", "completed", { run: key("t1"), at: 50 }))
  next.push(active("a", { at: 40 }))
  expect(get("a")).toMatchObject({ run: 1, status: "completed" })
  next.push(active("a", { at: 60 }))
  expect(get("a")).toMatchObject({ run: 2, status: "running" })
})

test("a run with no key whose call has returned does not take the key of a later one", () => {
  const { push, get, clock } = setup()
  push(register("a"), active("a"), hint("a", "call_returned", "interrupted", { at: 10 }), run("a", "t2", { at: 20 }))
  clock.advance(2000)
  expect(get("a")).toMatchObject({ run: 2, status: "running" })
})

test("a call's return with no time does not make the run that follows a second one", () => {
  const { push, get, clock } = setup()
  push(register("a"), hint("a", "call_returned", "completed"), run("a", "t1", { at: 20 }))
  clock.advance(2000)
  expect(get("a")).toMatchObject({ run: 1, status: "completed" })
})

test("the late key of an earlier run that had none counts no further run", () => {
  const { push, get } = setup()
  push(register("a"), active("a"), report("a", "completed", { at: 10 }), run("a", "t2", { at: 20 }), run("a", "t1"))
  expect(get("a")).toMatchObject({ run: 2, status: "running" })
})

describe("rule 7: usage is never overstated", () => {
  test("a total keeps its maximum, apart from the context size", () => {
    const { push, get } = working()
    push(total("a", tokens(100, 10), { contextTokens: 70 }), total("a", tokens(40, 4)), report("a"))
    expect(get("a")).toMatchObject({ usage: { ...tokens(100, 10), complete: true }, contextTokens: 70 })
  })

  test("a total from before the model's latest output is not the last, however late it comes", () => {
    const { push, get } = working()
    push(say("a", "Done.", { at: 20 }), report("a"), total("a", tokens(100), { at: 10 }))
    expect(get("a").usage).toMatchObject({ inputTokens: 100, incompleteReason: "partly_reported" })
    push(total("a", tokens(250), { at: 21 }))
    expect(get("a").usage).toMatchObject({ inputTokens: 250, complete: true })
  })

  test("a call with no tokens is owed until its figure comes", () => {
    const { push, get } = working()
    push(call("a", "m1", tokens(0)), call("a", "m2", tokens(20)), report("a"))
    expect(get("a")).toMatchObject({ steps: 1, usage: { incompleteReason: "partly_reported" } })
    push(call("a", "m1", tokens(10)))
    expect(get("a")).toMatchObject({ steps: 2, usage: { inputTokens: 30, complete: true } })
  })

  test("a run that was left with no report keeps usage incomplete until that comes", () => {
    const { push, get } = working()
    push(run("a", "t2"), total("a", tokens(100)), report("a", "completed", { run: key("t2") }))
    expect(get("a").usage.incompleteReason).toBe("end_not_seen")
    push(report("a", "completed", { run: key("t1") }))
    expect(get("a").usage.complete).toBe(true)
  })

  test("a retry counts as a gap, also when it comes after the next run began", () => {
    const { push, get } = working()
    push(report("a"), run("a", "t2"), total("a", tokens(100)), report("a"))
    push({ type: "output", id: "a", run: key("t1"), retrying: true })
    expect(get("a").usage.incompleteReason).toBe("call_abandoned")
  })

  test("output that comes after an inferred end needs its figure too", () => {
    const { push, get, clock } = working()
    push(hint("a", "status_patch", "completed"))
    clock.advance(2000)
    push(total("a", tokens(100)), say("a", "Done."), report("a"))
    expect(get("a").usage.incompleteReason).toBe("partly_reported")
  })

  test("what a fork inherited is taken off", () => {
    const { push, get } = working()
    push(total("a", tokens(100, 10), { inherited: tokens(90, 9) }), total("a", tokens(130, 12)), report("a"))
    expect(get("a").usage).toMatchObject({ ...tokens(40, 3), incompleteReason: "inherited_estimated" })
  })

  test("a call adds once per message id, at its highest figure", () => {
    const { push, get } = working()
    push(call("a", "m1", tokens(10, 1)), call("a", "m2", tokens(10, 2)), call("a", "m1", tokens(10, 5)))
    push(call("a", "m1", tokens(10, 1)))
    expect(get("a")).toMatchObject({ usage: tokens(20, 7), steps: 2 })
  })

  test("totals and calls are not added to each other", () => {
    const { push, get } = working()
    push(call("a", "m1", tokens(10, 1)), total("a", tokens(10, 1)))
    expect(get("a").usage).toMatchObject(tokens(10, 1))
  })

  test("an older run's spend still counts", () => {
    const { push, get } = working()
    push(run("a", "t2"), call("a", "m2", tokens(5)), call("a", "m1", tokens(10), { run: key("t1") }))
    expect(get("a").usage.inputTokens).toBe(15)
  })

  const spent = call("a", "m1", tokens(10, 1))
  test.each([
    ["still_open", [spent]],
    ["not_reported", [report("a")]],
    ["partly_reported", [{ ...spent, exact: false }, report("a")]],
    ["partly_reported", [spent, say("a", "an answer with no figure"), report("a")]],
    ["call_abandoned", [spent, report("a", "interrupted")]],
    ["call_abandoned", [{ type: "output", id: "a", retrying: true }, spent, report("a")]],
    ["call_abandoned", [report("a", "failed"), run("a", "t2"), spent, report("a")]],
    ["end_not_seen", [spent, idle("a")]],
  ])("an inexact figure says why: %s (%#)", (incompleteReason, frames) => {
    const { push, get, clock } = working()
    push(...frames)
    clock.advance(2000)
    expect(get("a").usage).toMatchObject({ complete: false, incompleteReason })
  })
})

test("rule 8: an end names the tool calls and requests that end with it", () => {
  const { push, events } = working()
  push(toolCall("a", "c1"), toolCall("a", "c2"), toolResult("a", "c1"), ask("a", "r1"), report("a", "interrupted"))
  expect(events.at(-1)).toMatchObject({ type: "ended", subagent: { waitingOn: null, toolCalls: 2 } })
  expect(events.at(-1).abandoned).toEqual({ toolCalls: ["c2"], requests: ["r1"] })
  push(run("a", "t2"), report("a"))
  expect(events.at(-1).abandoned).toEqual({ toolCalls: [], requests: [] })
})

test("a trace names the line and the rule of each decision", () => {
  const { rollcall, connection, clock } = setup()
  const traces = []
  rollcall.onTrace(({ line, signal, rule, visible }) => void traces.push([line, signal, rule, visible]))
  connection.push(run("a"), 7)
  connection.push(idle("a"), 8)
  connection.push(register("a"), 9)
  clock.advance(2000)
  expect(traces).toEqual([
    [7, "run", 3, false],
    [8, "hint", 4, false],
    [9, "register", 1, true],
    [null, "tick", 4, true],
  ])
})
