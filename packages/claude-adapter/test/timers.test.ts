import { createRollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { claude } from "../src/index.ts"
import { Gate } from "../src/live/gate.ts"
import { init, result } from "./frames.ts"

const DUE = Date.UTC(2026, 0, 1, 12)
let serial = 0

function calls(name: string, input: object, details: object, isError = false): Array<object> {
  const id = `call${++serial}`
  const answer = { type: "tool_result", tool_use_id: id, is_error: isError }
  return [
    { type: "assistant", message: { content: [{ type: "tool_use", id, name, input }] } },
    { type: "user", message: { content: [answer] }, tool_use_result: details },
  ]
}
const wakeup = (prompt = "Look.") => calls("ScheduleWakeup", { prompt }, { scheduledFor: DUE })
const cron = (id: string, recurring = true) => calls("CronCreate", { prompt: id }, { id, recurring, nextFireAt: DUE })
const turnAt = (at: number, ...frames: Array<object>) => [
  { ...init(`turn${++serial}`), written_at: new Date(at).toISOString() },
  ...frames,
  result(`answer ${serial}`),
]
const turn = (...frames: Array<object>) => turnAt(DUE - 60_000, ...frames)
const fires = (source: string) => ({ type: "command_lifecycle", state: "started", wakeup_source: source })

function scene(...frames: Array<object>) {
  const rollcall = createRollcall()
  const gate = new Gate()
  const connection = rollcall.attach(gate.adapter, { request: async () => {} })
  gate.isInPlace = true
  gate.tell = (note) => connection.sent(note)
  const push = (...more: Array<object>) => more.forEach((frame) => connection.push({ ...frame, session_id: "s" }))
  push(...frames)
  function fire(source: string, prompt: string) {
    push(fires(source))
    return gate.pass({ prompt }, gate.sourceOf({}))
  }
  return { rollcall, connection, gate, push, fire, latest: () => connection.turn("s")! }
}

test.each<[string, Array<object>, "timer" | undefined]>([
  ["a wake-up", turn(...wakeup()), "timer"],
  ["a turn before it is due", [...turn(...wakeup()), ...turn()], "timer"],
  ["its own turn", [...turn(...wakeup()), fires("loop_wakeup"), ...turn()], undefined],
  ["a turn once it is due", [...turn(...wakeup()), ...turnAt(DUE)], undefined],
  ["a turn that nothing else explains", [...turn(...wakeup()), init("untimed"), result()], undefined],
  ["the end of the loop", turn(...wakeup(), ...calls("ScheduleWakeup", { stop: true }, { stopped: true })), undefined],
  ["a call that was refused", turn(...calls("ScheduleWakeup", {}, {}, true)), undefined],
  ["a turn of a recurring job", [...turn(...cron("j")), fires("schedule_wakeup"), ...turnAt(DUE)], "timer"],
  ["the turn of a single job", [...turn(...cron("j", false)), fires("schedule_wakeup"), ...turnAt(DUE)], undefined],
  ["a job's deletion", turn(...cron("j"), ...calls("CronDelete", { id: "j" }, { id: "j" })), undefined],
])("willWake after %s", (_, frames, willWake) => {
  const { rollcall, latest } = scene(...frames)
  expect([latest().willWake, rollcall.isSettled("s")]).toEqual([willWake, true])
})

test("a timer ends with its process, and not with the connection", () => {
  for (const [cause, willWake] of [
    ["process_exited", undefined],
    ["connection_lost", "timer"],
  ] as const) {
    const { connection, latest } = scene(...turn(...wakeup()))
    connection.end(cause)
    expect(latest().willWake).toBe(willWake)
  }
})

test("a stopped timer's turn is refused, and leaves the last turn as it was", async () => {
  const { rollcall, push, fire, latest } = scene(...turn(...wakeup()))
  await rollcall.stop("s")
  const before = latest()
  expect(await fire("loop_wakeup", "Look.")).toMatchObject({ decision: "block" })
  push(...turnAt(DUE))
  const { usage: _, ...outcome } = before
  expect(latest()).toMatchObject(outcome)
  expect(latest().willWake).toBeUndefined()
})

test("after the next prompt, new timers fire and stopped ones still do not", async () => {
  const { rollcall, gate, push, fire, latest } = scene(...turn(...cron("old"), ...wakeup()))
  await rollcall.stop("s")
  gate.open()
  push(...turn(...cron("new"), ...wakeup("Again.")))
  expect(latest().willWake).toBe("timer")
  expect([await fire("schedule_wakeup", "new"), await fire("loop_wakeup", "Again.")]).toEqual([{}, {}])
  expect(await fire("schedule_wakeup", "old")).toMatchObject({ decision: "block" })
})

test("a timer that is set while its turn is being stopped is stopped too", async () => {
  const { rollcall, push, latest } = scene(init())
  const stopped = rollcall.stop("s")
  push(...wakeup(), result("", { terminal_reason: "aborted_tools" }))
  expect([(await stopped).unconfirmed, latest().willWake]).toEqual([[], undefined])
})

test("a refused turn that reaches the model after all is shown", async () => {
  const { rollcall, push, fire, latest } = scene(...turn(...wakeup()))
  await rollcall.stop("s")
  await fire("loop_wakeup", "Look.")
  push(init("escaped"), { type: "assistant", message: { content: "Hello." } })
  expect(latest()).toMatchObject({ id: "escaped", status: "running" })
})

test("with no hook to refuse its turn, a Stop does not claim that the root stays stopped", async () => {
  const rollcall = createRollcall({ limits: { stopOneMs: 20 } })
  const connection = rollcall.attach(claude, { request: async () => {} })
  for (const frame of turn(...wakeup())) connection.push({ ...frame, session_id: "s" })
  expect((await rollcall.stop("s")).unconfirmed).toMatchObject([{ id: "s" }])
})
