import type { Rollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { isLong } from "../../../checks/long.ts"
import { answers, attach, frames, isFirstEnd, live, ROOT, saved, server, WORKER } from "./panel.ts"
import { feed, recording, until } from "./support.ts"

const SLEEP = "exec sleep 50"
const LOOP = "until [ -e 'go' ]; do sleep 0.1; done; exit 3"
const statuses = (rollcall: Rollcall) =>
  Object.fromEntries(rollcall.tasks().map((task) => [task.description, task.status]))
const firstTurn = until(frames, isFirstEnd)
const isCommand = (phase: string, text: string) => (frame: (typeof frames)[number]) =>
  frame.method === `item/${phase}` && frame.params.item.command?.includes(text)
const sleeping = frames.find(isCommand("started", SLEEP)).params.item
const killed = frames.find(isCommand("completed", SLEEP))
const withoutProcessIds = (some: typeof frames) =>
  JSON.parse(JSON.stringify(some, (key, value) => (key === "processId" ? null : value)))

test("a command is a task from the return of its call to its own end, live and saved", async () => {
  expect(statuses(live(until(frames, isCommand("started", SLEEP))))).toEqual({})
  expect(statuses(live(until(frames, isCommand("started", "until"))))).toEqual({ [SLEEP]: "running" })
  expect(live(firstTurn).root(ROOT)).toMatchObject({ state: "monitoring", taskCount: 2, subagentCount: 1 })
  const about = { ownerId: WORKER, rootId: ROOT, kind: "shell", cause: "reported" }
  const ends = [
    { ...about, id: `${WORKER}:${sleeping.id}`, description: SLEEP, status: "interrupted" },
    { ...about, description: LOOP, status: "failed" },
  ]
  expect(live().tasks()).toMatchObject(ends)
  expect((await saved()).tasks()).toMatchObject(ends)
})

test.each([
  [-1, "interrupted"],
  [137, "interrupted"],
  [143, "interrupted"],
  [139, "failed"],
])("a task that exits with %i is %s", (exitCode, status) => {
  const ended = { ...killed, params: { ...killed.params, item: { ...killed.params.item, exitCode } } }
  expect(statuses(live([...firstTurn, ended]))[SLEEP]).toBe(status)
})

test("a frame that comes again, at a later place, makes no task", () => {
  const began = frames.findIndex(isCommand("started", "echo one"))
  const usage = frames.slice(0, began).findLast(({ method }) => method === "thread/tokenUsage/updated")
  for (let place = began + 1; place < frames.length; place += isLong ? 1 : 8) {
    const tasks = statuses(live(frames.toSpliced(place, 0, frames[began], usage), {}))
    expect(tasks).toEqual({ [SLEEP]: "interrupted", [LOOP]: "failed" })
  }
})

test("an older version, whose usage does not wait for a tool, shows a task by the model's next words", () => {
  const older = JSON.parse(JSON.stringify(frames).replaceAll("0.177.3", "0.120.0"))
  expect(statuses(live(until(older, isCommand("started", "until"))))).toEqual({})
  const speaks = ({ method, params }) => method === "item/started" && params.item.type === "agentMessage"
  expect(statuses(live(until(older, speaks)))).toEqual({ [SLEEP]: "running", [LOOP]: "running" })
})

test.each(["v1-approval", "v2-approval-interrupt"])("a command that waits for approval is no task (%s)", (name) => {
  expect(feed(recording(name)).rollcall.tasks()).toEqual([])
})

test.each([
  ["its process id", firstTurn, []],
  [
    "the list, if it was approved and so showed no process id",
    withoutProcessIds(firstTurn),
    ["thread/backgroundTerminals/list"],
  ],
])("one task is stopped by %s", async (_, some, before) => {
  const { request, calls } = server({
    "thread/read": () => ({ thread: answers.thread }),
    "thread/backgroundTerminals/list": () => ({ data: [{ itemId: sleeping.id, processId: sleeping.processId }] }),
    "thread/backgroundTerminals/terminate": () => (push([killed]), { terminated: true }),
  })
  const { rollcall, push } = attach({}, request)
  push(some)
  const { id } = rollcall.tasks()[0]
  calls.length = 0
  expect(await rollcall.stop(id)).toEqual({ confirmed: [id], unconfirmed: [] })
  expect(calls).toMatchObject([
    ...before.map((method) => [method, { threadId: WORKER }]),
    ["thread/backgroundTerminals/terminate", { threadId: WORKER, processId: sleeping.processId }],
  ])
  expect(rollcall.tasks()).toMatchObject([{ status: "interrupted", stoppedBy: "app" }, { status: "running" }])
})

test("a task that Codex no longer has ends when it is stopped", async () => {
  const { rollcall, push } = attach(
    {},
    server({ "thread/backgroundTerminals/terminate": () => ({ terminated: false }) }).request,
  )
  push(firstTurn)
  await rollcall.stop(rollcall.tasks()[0].id)
  expect(rollcall.tasks()).toMatchObject([{ inferred: true, cause: "lost_sight" }, { status: "running" }])
})

test("tasks end when their thread is unloaded, and are unknown once the app unsubscribes", () => {
  const notLoaded = { method: "thread/status/changed", params: { threadId: WORKER, status: { type: "notLoaded" } } }
  expect(statuses(live([...firstTurn, notLoaded]))).toEqual({ [SLEEP]: "interrupted", [LOOP]: "interrupted" })
  const { rollcall, connection, push } = attach()
  push(firstTurn)
  connection.sent({ id: 99, method: "thread/unsubscribe", params: { threadId: WORKER } })
  expect(statuses(rollcall)).toEqual({ [SLEEP]: "unknown", [LOOP]: "unknown" })
})

test("a catch-up ends the tasks that are gone and finds new ones, but not one that ends as it is listed", async () => {
  const terminal = (itemId: string) => ({ itemId, processId: itemId, command: itemId })
  const lists = [["new", "brief"], ["new"]]
  const ended = { ...killed, params: { ...killed.params, item: { ...killed.params.item, id: "brief" } } }
  const { request } = server({
    "thread/read": ({ threadId: id }) => ({
      thread: { id, parentThreadId: id === WORKER ? ROOT : null, status: { type: "idle" } },
    }),
    "thread/loaded/list": () => ({ data: [WORKER] }),
    "thread/backgroundTerminals/list": () => {
      if (lists.length === 2) push([ended])
      return { data: [sleeping.id, ...(lists.shift() ?? [])].map(terminal) }
    },
  })
  const { rollcall, connection, push } = attach({}, request)
  push(firstTurn)
  await connection.catchUp()
  expect(statuses(rollcall)).toEqual({ [SLEEP]: "running", [LOOP]: "unknown", new: "running" })
})

test("codex exec shows a command that its root left running, which ends with the turn", () => {
  const events = recording("exec-shell", "saved/codex")
  expect(statuses(feed(events.slice(0, -1)).rollcall)).toEqual({ "exec sleep 20": "running" })
  expect(statuses(feed(events).rollcall)).toEqual({ "exec sleep 20": "interrupted" })
})
