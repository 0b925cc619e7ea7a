import { expect, test } from "vitest"
import { StopRefused, UnknownId } from "../src/index.ts"
import { nextTurn, register, report, root, run, toolResult } from "./harness.ts"
import { panel, restored, task } from "./panel.ts"

const statuses = (rollcall) => rollcall.tasks().map(({ id, status, cause }) => `${id} ${status} ${cause}`)

/** The finished child "a" has left the shell "one", and the root has "two". */
function withShells(stopTask, options = {}) {
  const context = panel({ ...options, control: stopTask && { stopTask: (ref) => stopTask(ref, context) } })
  context.push(
    register("a"),
    run("a"),
    task("a", "one", "running", { kind: "shell", description: "npm start", handle: "7" }),
  )
  context.clock.advance(1)
  context.push(report("a"), task("root", "two", "running", { kind: "monitor" }))
  return context
}

const obey = async ({ id, owner }, { push }) => push(task(owner.id, id, "failed"))

test("a task is listed with its owner, is no subagent, and keeps no tree from settling", () => {
  const { rollcall } = withShells(obey)
  expect(rollcall.tasks({ rootId: "root" })).toMatchObject([
    { id: "one", rootId: "root", ownerId: "a", kind: "shell", description: "npm start", status: "running" },
    { id: "two", ownerId: "root", kind: "monitor", startedAt: 1001, can: { stop: true, send: false } },
  ])
  expect(rollcall.tasks({ rootId: "other" })).toEqual([])
  expect(rollcall.list().map(({ id }) => id)).toEqual(["a"])
  expect(rollcall.isSettled("root")).toBe(true)
  expect(rollcall.root("root")).toMatchObject({ state: "monitoring", taskCount: 2, turn: null })
})

test("each change is told once, and a repeat of its start does not reopen it", () => {
  const { rollcall, push } = panel()
  const told = []
  rollcall.onTask(({ status }) => told.push(status))
  const frames = [task("root", "one"), task("root", "one", "completed")]
  push(frames[0], frames[0], frames[1], ...frames, task("root", "one", "failed"))
  push(task("root", "plain", "completed", { ifListed: true }))
  expect(told).toEqual(["running", "completed"])
})

test("it takes no app data", () => {
  expect(() => withShells().rollcall.setAppData("one", 1)).toThrow("is a background task")
})

test("a start that is repeated after its call has returned begins no task", () => {
  const { rollcall, push } = panel()
  const start = (id) => task("root", id, "running", { openCallId: id })
  push(run("root"), toolResult("root", "over"), start("over"), start("open"))
  expect(statuses(rollcall)).toEqual(["open running null"])
})

test("an end that a list only suggested gives way to the provider's word", () => {
  const { rollcall, push } = withShells()
  push(task("a", "one", "unknown", { source: "lost_sight" }))
  expect(rollcall.tasks({ status: "unknown" })).toMatchObject([{ id: "one", inferred: true }])
  push(task("a", "one", "failed"))
  expect(rollcall.tasks()[0]).toMatchObject({ status: "failed", inferred: false })
})

test("the task of a thread that has yet to register shows when that does", () => {
  const { rollcall, push } = panel({ attach: { prefix: "p:" } })
  push(run("a"), task("a", "one"))
  expect(rollcall.tasks()).toEqual([])
  push(register("a"))
  expect(rollcall.tasks()).toMatchObject([{ id: "p:one", ownerId: "p:a", rootId: "p:root" }])
})

test.each([
  ["process_exited", "interrupted"],
  ["connection_lost", "unknown"],
])("when the connection ends as %s, its tasks are %s", (cause, status) => {
  const { rollcall, connection } = withShells(obey)
  connection.end(cause)
  expect(statuses(rollcall)).toEqual([`one ${status} ${cause}`, `two ${status} ${cause}`])
  expect(rollcall.get("a").status).toBe("completed")
  expect(rollcall.root("root")).toMatchObject({ state: "idle", turn: null })
})

test("a task that was lost with its connection runs again when the next one shows it", () => {
  const { rollcall, connection, connect } = withShells()
  connection.end()
  connect().push([root(), task("a", "one")])
  expect(statuses(rollcall)).toEqual(["one running null", "two unknown connection_lost"])
})

test("a snapshot keeps tasks, and recovery ends them", () => {
  const copy = restored(withShells().rollcall)
  expect(statuses(copy)).toEqual(["one running null", "two running null"])
  copy.recover()
  expect(statuses(copy)).toEqual(["one cancelled host_restarted", "two cancelled host_restarted"])
})

test("one task is stopped alone, once however often Stop is pressed, and its kill is no failure", async () => {
  const refs = []
  const { rollcall, asked } = withShells(async (ref, context) => (refs.push(ref), await nextTurn(), obey(ref, context)))
  const results = await Promise.all([rollcall.stop("one"), rollcall.stop("one")])
  expect(results).toEqual(Array(2).fill({ confirmed: ["one"], unconfirmed: [] }))
  expect(refs).toMatchObject([{ id: "one", handle: "7", owner: { id: "a" } }])
  expect(rollcall.tasks()).toMatchObject([
    { status: "interrupted", stoppedBy: "app", can: { stop: false } },
    { status: "running" },
  ])
  expect(await rollcall.stop("one")).toEqual({ confirmed: [], unconfirmed: [] })
  expect(asked).toEqual([])
})

test("a task that does not end is unconfirmed, is still listed as running, and can be asked again", async () => {
  let isDeaf = true
  const { rollcall, clock } = withShells(async (...given) => {
    if (isDeaf) throw new Error("No such process")
    await obey(...given)
  })
  const stopping = rollcall.stop("one")
  await nextTurn()
  clock.advance(rollcall.limits.stopOneMs)
  expect(await stopping).toEqual({ confirmed: [], unconfirmed: [{ id: "one", reason: "No such process" }] })
  expect(rollcall.tasks()[0]).toMatchObject({ status: "running", stoppedBy: null, can: { stop: true } })
  isDeaf = false
  expect(await rollcall.stop("one")).toEqual({ confirmed: ["one"], unconfirmed: [] })
  expect(statuses(rollcall)[0]).toBe("one interrupted reported")
})

test("a task that its provider cannot stop runs on", async () => {
  const { rollcall } = withShells(async () => false)
  expect((await rollcall.stop("one")).unconfirmed).toEqual([{ id: "one", reason: "Its provider cannot stop it." }])
  expect(rollcall.tasks()[0]).toMatchObject({ status: "running", stoppedBy: null })
  await expect(withShells().rollcall.stop("one")).rejects.toThrow(StopRefused)
})

test("a lost connection confirms no Stop of a task", async () => {
  const { rollcall } = withShells(async (_, { connection }) => connection.end())
  expect((await rollcall.stop("one")).unconfirmed).toEqual([{ id: "one", reason: "Its connection was lost." }])
})

test("a Stop of a tree waits for its tasks, also for one that shows meanwhile, and spares the others", async () => {
  const { rollcall, push } = withShells(async () => {})
  rollcall.onTask(() => {})
  push(run("a", "t2"))
  let result
  void rollcall.stop("a").then((given) => (result = given))
  push(task("a", "late"))
  await nextTurn()
  push(task("a", "one", "failed"), task("root", "two", "failed"))
  await nextTurn()
  expect(result).toBeUndefined()
  push(task("a", "late", "failed"))
  await nextTurn()
  expect(result).toEqual({ confirmed: ["a"], unconfirmed: [] })
  const ends = rollcall.tasks().map(({ id, status, stoppedBy }) => `${id} ${status} ${stoppedBy}`)
  expect(ends).toEqual(["one interrupted app", "two failed null", "late interrupted app"])
})

test("a task that outlasts a Stop of its tree is named, and still listed as running", async () => {
  const { rollcall, clock } = withShells(async () => {})
  expect(rollcall.tasks({ status: "running" })).toHaveLength(2)
  const stopping = rollcall.stop("a")
  await nextTurn()
  clock.advance(rollcall.limits.stopOneMs)
  expect(await stopping).toEqual({ confirmed: [], unconfirmed: [{ id: "one", reason: "It did not end in time." }] })
  expect(rollcall.tasks()[0]).toMatchObject({ status: "running", stoppedBy: null, can: { stop: true } })
})

test("an app that knows nothing of tasks is not kept waiting for one, nor given its id", async () => {
  expect(await withShells(obey).rollcall.stop("a")).toEqual({ confirmed: [], unconfirmed: [] })
})

test("only the latest ended tasks are kept, and every open one", () => {
  const { rollcall, push } = panel({ limits: { endedTasks: 2 } })
  push(task("root", "open"), ...["1", "2", "3"].flatMap((id) => [task("root", id), task("root", id, "completed")]))
  expect(rollcall.tasks().map(({ id }) => id)).toEqual(["open", "2", "3"])
})

test("a forgotten root takes its tasks along", async () => {
  const { rollcall } = withShells(obey)
  rollcall.forget("root")
  expect([rollcall.tasks(), rollcall.roots()]).toEqual([[], []])
  await expect(rollcall.stop("one")).rejects.toThrow(UnknownId)
})

test("a Stop of a tree asks about each task, where the adapter has no other way to end them", async () => {
  const asked = []
  const { rollcall } = withShells(async ({ id, owner }, { push }) => {
    asked.push(id)
    push(task(owner.id, id, "interrupted"))
  })
  rollcall.tasks()
  expect((await rollcall.stop("root")).unconfirmed).toEqual([])
  expect(asked.toSorted()).toEqual(["one", "two"])
})
