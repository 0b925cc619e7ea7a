import { createRollcall, manualClock } from "@agent-rollcall/core"
import { expect, it, vi } from "vitest"
import { client, live, mounted, tree, until } from "./feed-harness.ts"

const OVERVIEW = { overview: true }
const guarded = (options = {}) =>
  tree(createRollcall({ clock: manualClock(1000), guard: { tokensPerChild: 10 }, ...options }))
const idsOf = (list) => list.map(({ id }) => id)
const same = (own, rollcall) =>
  vi.waitFor(() => expect(own.getState()).toMatchObject({ roots: rollcall.roots(), tasks: rollcall.tasks() }), 30_000)

it("has the roots and tasks from the moment that it is live, and follows them", async () => {
  const { rollcall, push, spawn, wait, task, end } = tree()
  spawn("a")
  task("a", "shell")
  push({ type: "root", id: "childless" })
  const own = client((await mounted(rollcall)).url, OVERVIEW)
  expect(own.getState()).toMatchObject({ roots: null, tasks: null, trips: null })
  await own.is("live")
  expect(own.getState()).toMatchObject({ roots: rollcall.roots(), tasks: rollcall.tasks(), trips: [] })

  const { roots, tasks } = own.getState()
  wait("a")
  await until(() => own.getState().roots[0].state === "needs_input")
  expect(own.getState().roots[1]).toBe(roots[1])
  expect(own.getState().tasks).toBe(tasks)

  task("a", "shell", "completed")
  end("a")
  for (const id of ["root", "childless"]) expect(rollcall.forget(id)).toBe(true)
  await until(() => own.getState().roots.length === 0)
  expect(own.getState().tasks).toEqual([])
})

it("lets go of the tasks that the Rollcall lets go of", async () => {
  const { rollcall, spawn, task } = guarded({ limits: { endedTasks: 1 } })
  spawn("a")
  task("a", "first")
  const own = await live((await mounted(rollcall)).url, OVERVIEW)
  task("a", "first", "completed")
  task("a", "second")
  task("a", "second", "completed")
  expect(idsOf(rollcall.tasks())).toEqual(["second"])
  await same(own, rollcall)
})

it("stops one task, whose end comes ahead of the answer", async () => {
  const { rollcall, spawn, task } = tree()
  spawn("a")
  for (const id of ["one", "two"]) task("a", id)
  const own = await live((await mounted(rollcall)).url, OVERVIEW)
  expect(await own.stop("one")).toEqual({ confirmed: ["one"], unconfirmed: [] })
  expect(own.getState().tasks).toMatchObject([{ status: "interrupted", stoppedBy: "app" }, { status: "running" }])
})

it("misses no change and no trip while it is away, and resumes its tree", async () => {
  const { rollcall, spawn, spend, task } = guarded()
  spawn("a")
  spawn("quiet", "other")
  spend("a", 11)
  const { url, cut } = await mounted(rollcall)
  const own = await live(url, OVERVIEW)
  const [, quiet] = own.getState().roots
  cut()
  spawn("b")
  spend("b", 12)
  task("b", "shell")
  await until(() => own.count("current") === 2)
  expect(own.getState()).toMatchObject({ roots: rollcall.roots(), tasks: rollcall.tasks() })
  expect(own.getState().trips).toMatchObject([{ cap: "tokensPerChild", subagentId: "b", reached: 12 }])
  expect(own.getState().roots[1]).toBe(quiet)
  expect(own.count("snapshot")).toBe(1)
})

it.each([
  ["a list", { roots: ["mine"] }, {}],
  ["a function", { roots: (rootId) => rootId === "mine" }, {}],
  ["its own choice", { roots: "all" }, { rootId: "mine" }],
])("by %s, sees and stops nothing of another root", async (_, access, options) => {
  const { rollcall, spawn, spend, task } = guarded()
  const { url } = await mounted(rollcall, { authorize: () => ({ ...access, canStop: true }) })
  function work(turn) {
    for (const rootId of ["secret", "mine"]) {
      spawn(`${rootId}-${turn}`, rootId)
      task(`${rootId}-${turn}`, `${rootId}-shell-${turn}`)
      spend(`${rootId}-${turn}`, 11)
    }
  }
  work(1)
  const own = await live(url, { ...OVERVIEW, ...options })
  work(2)
  await until(() => own.getState().trips.length === 2)
  expect(idsOf(own.getState().tasks)).toEqual(["mine-shell-1", "mine-shell-2"])
  expect(JSON.stringify(own.heard)).not.toContain("secret")
  await expect(own.stop("secret-shell-1")).rejects.toThrow('No root or subagent has the id "secret-shell-1".')
  expect((await own.stop("mine-shell-1")).confirmed).toEqual(["mine-shell-1"])
})

it("does not take another root's task for a root that the app listed", async () => {
  const { rollcall, spawn, task } = tree()
  spawn("a", "secret")
  task("a", "mine")
  const own = await live((await mounted(rollcall, { authorize: () => ({ roots: ["mine"], canStop: true }) })).url)
  await expect(own.stop("mine")).rejects.toThrow("No root or subagent")
  expect(rollcall.tasks()).toMatchObject([{ status: "running" }])
})

it("loses a quiet root with no child when a function takes it away", async () => {
  const { rollcall, push } = tree()
  let isAllowed = true
  push({ type: "root", id: "root" })
  const authorize = () => ({ roots: () => isAllowed })
  const own = await live((await mounted(rollcall, { authorize })).url, OVERVIEW)
  expect(idsOf(own.getState().roots)).toEqual(["root"])
  isAllowed = false
  await expect(own.items("root")).rejects.toThrow("No root or subagent")
  await until(() => own.getState().roots.length === 0)
})

it("listens to roots only while a client asks, and tells no other client of them", async () => {
  const { rollcall, spawn, task, spend } = guarded()
  let listeners = 0
  function onRoot(listener) {
    const unsubscribe = rollcall.onRoot(listener)
    listeners++
    return () => (listeners--, unsubscribe())
  }
  const { url } = await mounted({ ...rollcall, onRoot })
  const plain = await live(url)
  expect(listeners).toBe(0)
  const asking = [await live(url, OVERVIEW), await live(url, OVERVIEW)]
  expect(listeners).toBe(1)
  spawn("a")
  task("a", "shell")
  spend("a", 11)
  await until(() => asking.every((own) => own.getState().trips.length === 1))
  for (const own of asking) own.close()
  await until(() => listeners === 0)
  await plain.items("a")
  expect(new Set(plain.heard.map(({ type }) => type))).toEqual(
    new Set(["hello", "snapshot", "current", "events", "result"]),
  )
  expect(plain.getState().roots).toBeNull()
})

it("gives a client that knows of no tasks the Stop that it always had", async () => {
  const { rollcall, spawn, task } = tree()
  spawn("a")
  task("a", "shell")
  const own = await live((await mounted(rollcall)).url)
  expect(await own.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
})

it("does not say that there are no roots if its source cannot tell", async () => {
  const { subscribe, onItem, stop } = tree().rollcall
  const own = await live((await mounted({ subscribe, onItem, stop })).url, OVERVIEW)
  expect(own.getState()).toMatchObject({ roots: null, tasks: null, trips: null })
})
