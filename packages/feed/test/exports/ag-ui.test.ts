import { expect, it } from "vitest"
import { exportAgUi } from "../../src/exports/ag-ui.ts"
import { COMPLETED, FAILED, IDLE, RUN_FINISHED, RUN_STARTED, RUNNING, script, spent, verifyAgUi } from "./support.ts"

function setUp() {
  const events = [RUN_STARTED]
  const exporter = exportAgUi((event) => events.push(event))
  const finish = () => (exporter.suspend(), events.push(RUN_FINISHED))
  const start = () => (events.push(RUN_STARTED), exporter.resume())
  async function told() {
    finish()
    await verifyAgUi(events)
    return events
      .slice(1, -1)
      .map(({ type, subagentRunId, value, parentSubagentRunId, outcome, code }) =>
        [type.replace("SUBAGENT_", ""), subagentRunId ?? value?.subagentRunId, parentSubagentRunId, outcome?.type, code]
          .filter(Boolean)
          .join(" "),
      )
  }
  return { events, exporter, change: script(exporter.onEvent), finish, start, told }
}

it.each([
  ["an inferred end that is reopened", IDLE, RUNNING],
  [
    "a completed child that goes back to waiting",
    COMPLETED,
    { ...RUNNING, status: "waiting", waitingOn: "background" },
  ],
])("gives a fresh id to %s", async (_, end, reopened) => {
  const { change, told } = setUp()
  for (const changes of [{}, end, reopened, FAILED]) change("a", changes)
  expect(await told()).toEqual(["STARTED a:1:1", "FINISHED a:1:1 success", "STARTED a:1:3", "ERROR a:1:3 failed"])
})

it.each([
  ["a correction", IDLE, FAILED],
  ["a late result", COMPLETED, { result: "Done." }],
  ["late usage", COMPLETED, { usage: spent(5) }],
  ["an older run that comes to light", COMPLETED, { run: 2 }],
])("tells %s in a custom event", async (_, end, late) => {
  const { change, told, events } = setUp()
  for (const changes of [{}, { usage: spent(1) }, end, late]) change("a", changes)
  expect(await told()).toEqual(["STARTED a:1:1", "FINISHED a:1:1 success", "CUSTOM a:1:1"])
  expect(events[3].metadata.rollcall).toMatchObject(late)
})

it("finishes a run that gives way to the next with no end", async () => {
  const { change, told } = setUp()
  for (const changes of [{}, { run: 2 }, COMPLETED]) change("a", changes)
  expect(await told()).toEqual(["STARTED a:1:1", "FINISHED a:1:1 success", "STARTED a:2:2", "FINISHED a:2:2 success"])
})

it("names a parent that has ended, but only within its AG-UI run", async () => {
  const { change, told, finish, start } = setUp()
  change("a")
  change("a", COMPLETED)
  change("b", { parentId: "a" })
  change("b", COMPLETED)
  finish()
  start()
  change("c", { parentId: "a" })
  expect((await told()).filter((line) => line.startsWith("STARTED"))).toEqual([
    "STARTED a:1:1",
    "STARTED b:1:3 a:1:1",
    "STARTED c:1:5",
  ])
})

it("takes up suspended children in the next run, with what happened between the two", async () => {
  const { change, told, finish, start } = setUp()
  change("a")
  change("b", { parentId: "a" })
  finish()
  change("b", FAILED)
  change("b", { ...RUNNING, run: 2 })
  change("c", { parentId: "b" })
  change("c", COMPLETED)
  start()
  change("a", COMPLETED)
  change("b", COMPLETED)
  expect((await told()).slice(2)).toEqual([
    "FINISHED b:1:2 suspended",
    "FINISHED a:1:1 suspended",
    "RUN_FINISHED",
    "RUN_STARTED",
    "STARTED a:1:1",
    "STARTED b:1:2 a:1:1",
    "ERROR b:1:2 failed",
    "STARTED b:2:4 a:1:1",
    "STARTED c:1:5 b:2:4",
    "FINISHED c:1:5 success",
    "FINISHED a:1:1 success",
    "FINISHED b:2:4 success",
  ])
})

it("joins from a view with the open children, and skips the events that the view covered", async () => {
  const { exporter, told } = setUp()
  const change = script(() => {})
  const past = [change("a"), change("b", { parentId: "a" }), change("a", COMPLETED)]
  exporter.onView({ seq: 3, subagents: [past[2].subagent, past[1].subagent] })
  for (const event of [...past, change("a", { result: "Late." }), change("b", COMPLETED)]) exporter.onEvent(event)
  expect(await told()).toEqual(["STARTED b:1:3", "FINISHED b:1:3 success"])
})

it("forgets a root, and gives a child that comes back a fresh id", async () => {
  const { change, told, exporter, finish, start } = setUp()
  change("a")
  change("a", COMPLETED)
  exporter.onForgotten("root")
  change("a", RUNNING)
  change("a", COMPLETED)
  finish()
  change("b")
  change("b", COMPLETED)
  exporter.onForgotten("root")
  start()
  expect((await told()).filter((line) => line.startsWith("STARTED"))).toEqual(["STARTED a:1:1", "STARTED a:1:3"])
})

it("leaves nothing active when it is closed, and then says no more", async () => {
  const { change, exporter, events } = setUp()
  change("a")
  exporter.close()
  change("b")
  await verifyAgUi([...events, RUN_FINISHED])
  expect(events).toHaveLength(3)
})
