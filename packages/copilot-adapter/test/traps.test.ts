import { describe, expect, test } from "vitest"
import { answer, attached, call, event, framesOf, prompt, ROOT, spawn, stepStart, transition } from "./events.ts"

const BACKGROUND = { executionMode: "background" }
const completed = (id: string, more = {}) => event("subagent.completed", id, more)
const firstRun = (id: string, more = {}) => [
  ...spawn(id, more),
  prompt(id, "i1"),
  ...answer(id, "i1", "One."),
  completed(id),
]

describe("runs", () => {
  test("steering stays in the run, and a late copy of an earlier run's events moves nothing", () => {
    const { rollcall, push } = attached()
    const first = firstRun("a")
    push(first, prompt("a", "i2"), stepStart("a", "i2"), prompt("a", "i3", { delivery: "steering" }), first)
    expect(rollcall.get("a")).toMatchObject({ run: 2, status: "running", usage: { inputTokens: 10 } })
    push(answer("a", "i3", "Two.", { turnId: "1" }))
    expect(rollcall.get("a")).toMatchObject({ run: 2, status: "completed", inferred: false, result: "Two." })
  })

  test("a follow-up does not end at a step that fails, asks for a tool or is only the first part of a response", () => {
    const { rollcall, push } = attached()
    push(firstRun("a"), prompt("a", "i2"), answer("a", "i2", "Looking.", { toolRequests: [{}] }))
    push(answer("a", "i2", "So", { turnId: "1", chunkIndex: 0, chunkCount: 2 }))
    push(stepStart("a", "i2", "2"), event("assistant.turn_end", "a", { turnId: "2" }))
    expect(rollcall.get("a")?.status).toBe("running")
    push(event("subagent.failed", "a", { error: "400" }))
    expect(rollcall.get("a")).toMatchObject({ run: 2, status: "failed", error: "400", result: null })
  })

  test("a teardown leaves a finished child as it ended, and a prompt that trails it begins no run", () => {
    const { rollcall, push } = attached()
    push(firstRun("a"), completed("a", { cancelled: true }))
    push(
      spawn("b"),
      transition({ id: "b", type: "agent", status: "cancelled" }),
      prompt("b", "i1"),
      stepStart("b", "i1"),
    )
    expect(rollcall.list().map(({ status, run }) => [status, run])).toEqual([
      ["completed", 1],
      ["interrupted", 1],
    ])
  })

  test("with the SDK's events alone, a cancelled child's descendant ends too", () => {
    const { rollcall, connection, clock, problems } = attached()
    const events = framesOf("cancel-nested").flatMap(({ params }) => params?.event ?? [])
    for (const each of events.filter(({ type }) => type !== "session.shutdown")) connection.push(each)
    clock.advance(rollcall.limits.graceMs)
    expect(rollcall.list().map(({ status, cause }) => `${status} ${cause}`)).toEqual([
      "interrupted reported",
      "interrupted parent_interrupted",
    ])
    expect(rollcall.roots()).toMatchObject([{ id: events[0].data.sessionId, state: "idle", model: "scripted" }])
    expect(problems).toEqual([])
  })

  test.each([
    [{ sessionWasActive: true }, true],
    [{ sessionWasActive: false }, undefined],
  ])("a first sight of a session by a resume with %j doubts its list: %s", (data, doubt) => {
    const { rollcall, push } = attached()
    push(event("session.resume", ROOT, data))
    expect(rollcall.root(ROOT)?.mayHaveUnseenChildren).toBe(doubt)
  })

  test("a resume loses the children that the last process left open, and none of its own", () => {
    const { rollcall, push, clock } = attached()
    push(prompt(ROOT, "r1"), spawn("old"), prompt("old", "i1"))
    const resume = event("session.resume", ROOT)
    push(resume, spawn("new"), prompt("new", "i2"), resume)
    clock.advance(rollcall.limits.graceMs)
    expect(rollcall.list().map(({ status }) => status)).toEqual(["unknown", "running"])
  })
})

describe("settling", () => {
  test("a root that a child wakes has a second turn, and its tree does not settle before that", () => {
    const { rollcall, push } = attached()
    push(prompt(ROOT, "r1"), spawn("a", BACKGROUND), answer(ROOT, "r1", "Waiting."), event("assistant.idle", ROOT))
    const firstTurn = rollcall.root(ROOT)?.turn?.id
    push(prompt("a", "i1"), answer("a", "i1", "One."), completed("a"))
    expect([rollcall.get("a")?.status, rollcall.isSettled(ROOT)]).toEqual(["completed", false])
    push(event("system.notification", ROOT, { kind: { type: "agent_idle" } }), answer(ROOT, "r1", "Read."))
    expect(rollcall.isSettled(ROOT)).toBe(false)
    push(event("assistant.idle", ROOT))
    expect(rollcall.isSettled(ROOT)).toBe(true)
    expect(rollcall.root(ROOT)?.turn).toMatchObject({ status: "completed", result: "Read." })
    expect(rollcall.root(ROOT)?.turn?.id).not.toBe(firstTurn)
  })

  test("a root that has read its child's result itself settles with session.idle", () => {
    const { rollcall, push } = attached()
    push(prompt(ROOT, "r1"), firstRun("a", BACKGROUND), answer(ROOT, "r1", "Done."), event("assistant.idle", ROOT))
    expect(rollcall.isSettled(ROOT)).toBe(false)
    push(event("session.idle", ROOT))
    expect(rollcall.isSettled(ROOT)).toBe(true)
  })

  test.each([{ agent_id: "a" }, { agent_ids: ["a", "nobody"] }, { scope: "children" }])(
    "a root that writes to %o does not settle before the child's run shows",
    (input) => {
      const { rollcall, push } = attached()
      push(firstRun("a"), prompt(ROOT, "r2"), call(ROOT, "w", "write_agent", input, "Sent."))
      push(event("assistant.idle", ROOT))
      expect(rollcall.isSettled(ROOT)).toBe(false)
      push(prompt("a", "i2"))
      expect(rollcall.get("a")).toMatchObject({ run: 2, rootTurnId: "r2" })
    },
  )
})

describe("usage", () => {
  const usageAfter = (...frames: ReadonlyArray<ReadonlyArray<object>>) => {
    const { rollcall, push } = attached()
    push(...frames, completed("a"))
    return rollcall.get("a")?.usage
  }
  const begin = () => [...spawn("a"), prompt("a", "i")]
  const second = (more = {}) => answer("a", "i", "Two.", { turnId: "1", ...more })

  test.each(["model.call_failure", "session.compaction_complete"])("%s makes it a lower bound", (type) => {
    expect(usageAfter(begin(), [event(type, "a")], second())).toMatchObject({ inputTokens: 10, complete: false })
  })

  test("a call whose figure is lost makes it a lower bound, though a later one is counted", () => {
    const usage = usageAfter(begin(), answer("a", "i", "One.").toSpliced(1, 1), second())
    expect(usage).toMatchObject({ inputTokens: 10, incompleteReason: "partly_reported" })
  })

  test("responses that share an id are each counted, once", () => {
    const frames = [begin(), answer("a", "i", "One.", { apiCallId: "x" }), second({ apiCallId: "x", inputTokens: 20 })]
    expect(usageAfter(...frames, ...frames)).toMatchObject({ inputTokens: 30, outputTokens: 2, complete: true })
  })

  test("no part exceeds its whole", () => {
    const usage = usageAfter(begin(), second({ cacheReadTokens: 7, cacheWriteTokens: 7, reasoningTokens: 7 }))
    expect(usage).toMatchObject({ cachedInputTokens: 7, cacheWriteTokens: 3, reasoningTokens: 1 })
  })
})

describe("shells", () => {
  const start = (
    callId: string,
    shellId: string,
    remark = `<command started in background with shellId: ${shellId}>`,
  ) => call(ROOT, callId, "bash", { command: callId }, remark)
  const tasksAfter = (...frames: ReadonlyArray<object | ReadonlyArray<object>>) => {
    const { rollcall, push } = attached()
    push(...frames)
    return rollcall.tasks().map(({ description, status }) => `${description} ${status}`)
  }
  const begin = () => [prompt(ROOT, "r"), stepStart(ROOT, "r")]
  const gone = (id: string) => transition({ id, type: "shell", status: "completed" })

  test("an end that overtakes the start counts, but not for the next shell of that name", () => {
    const frames = [begin(), gone("x"), start("quick", "x"), stepStart(ROOT, "r", "1"), start("slow", "x")]
    expect(tasksAfter(...frames)).toEqual(["quick completed", "slow running"])
  })

  test("the exit code corrects Copilot's `completed`, and the model's own stop is an interruption", () => {
    expect(
      tasksAfter(
        [...begin(), ...start("told", "0"), ...start("read", "1"), ...start("stopped", "2"), gone("0")],
        event("system.notification", ROOT, { kind: { type: "shell_completed", shellId: "0", exitCode: 3 } }),
        call(ROOT, "c1", "read_bash", {}, "out\n<shellId: 1 completed with exit code 0>"),
        call(ROOT, "c2", "stop_bash", {}, "<command with id: 2 stopped>"),
      ),
    ).toEqual(["told failed", "read completed", "stopped interrupted"])
  })

  test("a command that outlasts its wait is a task, and one that only prints such words is not", () => {
    const remark = "<command with shellId: 0 is still running after 30 seconds. Wait.>"
    const frames = [begin(), start("slow", "0", `hi\n${remark}`), call(ROOT, "v", "view", {}, remark)]
    const printed = start("cat", "1", `${remark}\n<shellId: 1 completed with exit code 0>`)
    expect(tasksAfter(...frames, printed)).toEqual(["slow running"])
  })

  test("session.idle ends all but the detached", () => {
    const frames = [
      begin(),
      start("near", "0"),
      start("far", "1", "<command started in detached background with shellId: 1>"),
    ]
    expect(tasksAfter(...frames, event("session.idle", ROOT))).toEqual(["near completed", "far running"])
  })
})

describe("bad input", () => {
  test.each([
    [event("subagent.started", ROOT), "This subagent.started frame is skipped: agentId is missing."],
    [event("assistant.usage", "a", { inputTokens: -1 }), "inputTokens cannot be this number."],
    [{ ...event("abort", "a"), timestamp: "soon" }, "its timestamp is no time."],
    [{ type: "subagent.started", data: {} }, "it lacks its type, id, timestamp, parentId or data."],
  ])("%o is named", (frame, problem) => {
    const { rollcall, connection, problems } = attached()
    connection.push(frame)
    expect(problems).toEqual([expect.stringContaining(problem)])
    expect(rollcall.list()).toEqual([])
  })

  test("a spawn that gives no child is reported", () => {
    const { push, connection, problems } = attached()
    push(call(ROOT, "c", "task", { prompt: "Go." }, "Started."))
    connection.end()
    expect(problems).toEqual([expect.stringContaining("unlisted_child")])
  })
})

describe("control", () => {
  test("with events that name no session, requests leave it to the app", async () => {
    const asked: Array<unknown> = []
    const request = async (method: string, params: object) => {
      asked.push([method, params])
      return { tasks: [{ type: "agent", id: "a", status: "cancelled" }] }
    }
    const { rollcall, connection } = attached({ request })
    for (const each of [...spawn("a"), prompt("a", "i")]) connection.push(each)
    expect(await rollcall.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
    expect(asked).toEqual([
      ["session.tasks.cancel", { id: "a" }],
      ["session.tasks.list", {}],
    ])
  })

  test("a Stop of one turn spares the children of another", async () => {
    const asked: Array<string> = []
    const request = async (method: string, { id = "" }: Record<string, string>) => {
      asked.push(`${method} ${id}`.trim())
      if (method === "session.interruptMainTurn") push(event("assistant.idle", ROOT, { aborted: true }))
      if (id) push(completed(id, { cancelled: true }))
    }
    const { rollcall, push } = attached({ request })
    push(prompt(ROOT, "r1"), spawn("old"), prompt("old", "i1"), event("assistant.idle", ROOT))
    push(prompt(ROOT, "r2"), spawn("new"), prompt("new", "i2"))
    expect(await rollcall.stop(ROOT, { scope: "turn" })).toEqual({ confirmed: [ROOT, "new"], unconfirmed: [] })
    expect(asked.slice(0, 2)).toEqual(["session.interruptMainTurn", "session.tasks.cancel new"])
    expect(rollcall.get("old")?.status).toBe("running")
  })
})
