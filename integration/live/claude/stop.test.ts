import type { AgentRequest } from "@agent-rollcall/node"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { agent, promptFor, say, shell, type Step, use } from "../support/claude.ts"
import { stillRunning } from "../support/processes.ts"
import { connect, deepTree, held, pidOf, sleeper, STOPPED_DEEP_TREE } from "./harness.ts"

/** Long enough for a woken root to reach the model many times over. */
const QUIET_MS = 1000

it.each<[string, Step]>([
  ["in a turn", "hang"],
  ["between turns", [say("started")]],
])("stops a tree three deep whose root is %s, and a second root works on", async (_, rootStep) => {
  const other = held("other done")
  const { client, model, sandbox, statuses, child, diagnostics } = await connect({
    ...deepTree(rootStep),
    second: [[agent("other", "foreground")], [say("second done")]],
    other: [other.step],
  })
  const [thread, second] = await Promise.all([client.start(), client.start()])
  const [turn, secondTurn] = [thread.send(promptFor("main")), second.send(promptFor("second"))]
  const shells = [await pidOf(sandbox, "root"), await pidOf(sandbox, "middle")]
  await expect.poll(() => child("parent")?.status).toBe("completed")
  await sleep(QUIET_MS)
  await expect.poll(model.open).toEqual(["leaf", ...(rootStep === "hang" ? ["main"] : []), "other", "sibling"])
  const open = model.requests.filter(({ state, actor }) => state === "open" && actor !== "other")
  const count = model.requests.length

  const result = await thread.stop()
  expect(result.unconfirmed).toEqual([])
  expect(result.confirmed).toEqual(expect.arrayContaining(["middle", "leaf", "sibling"].map((name) => child(name)?.id)))
  expect(statuses()).toEqual({ ...STOPPED_DEEP_TREE, other: "running" })
  expect(await thread.stop()).toEqual({ confirmed: [], unconfirmed: [] })
  await sleep(QUIET_MS)
  expect(new Set(open.map(({ state }) => state))).toEqual(new Set(["aborted"]))
  expect(model.requests.slice(count)).toEqual([])
  await expect.poll(() => stillRunning(shells)).toEqual([])
  expect((await turn).status).toBe(rootStep === "hang" ? "interrupted" : "completed")

  other.release()
  expect((await secondTurn).result).toBe("second done")
  expect(await thread.send("Are you there?")).toMatchObject({ status: "completed", result: "Noted." })
  expect(diagnostics).toEqual([])
})

it("stops one child's subtree and its shell, and spares the rest", async () => {
  const { client, rollcall, model, sandbox, statuses, child } = await connect(deepTree("hang"))
  const thread = await client.start()
  void thread.send(promptFor("main"))
  const [root, middle] = [await pidOf(sandbox, "root"), await pidOf(sandbox, "middle")]
  await expect.poll(model.open).toEqual(["leaf", "main", "sibling"])
  await expect.poll(() => child("parent")?.status).toBe("completed")
  expect((await rollcall.stop(child("parent")!.id)).unconfirmed).toEqual([])
  expect(statuses()).toEqual({ ...STOPPED_DEEP_TREE, sibling: "running" })
  await expect.poll(model.open).toEqual(["main", "sibling"])
  await expect.poll(() => stillRunning([root, middle])).toEqual([root])
})

it("stops a child that waits on its shell, and does not call it completed", async () => {
  const { client, sandbox, child, model } = await connect({
    main: [[agent("helper", "background")]],
    helper: [[sleeper("helper")], [say("waiting for it")]],
  })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  const pid = await pidOf(sandbox, "helper")
  await expect.poll(() => child("helper")?.status).toBe("waiting")
  await sleep(QUIET_MS)
  const count = model.requests.length
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect(child("helper")?.status).toBe("interrupted")
  await expect.poll(() => stillRunning([pid])).toEqual([])
  await sleep(QUIET_MS)
  expect(model.requests.slice(count)).toEqual([])
})

it("stops a prompt that has only just been sent", async () => {
  const { client, model } = await connect({ main: ["hang"] })
  const thread = await client.start()
  const turn = thread.send(promptFor("main"))
  expect(await thread.stop()).toEqual({ confirmed: [thread.id], unconfirmed: [] })
  expect((await turn).status).toBe("interrupted")
  await sleep(QUIET_MS)
  expect(model.requests).toEqual([])
})

it("stops children that are still registering", async () => {
  const names = ["a", "b", "c", "d"]
  const { client, rollcall, model } = await connect({
    main: [names.map((name) => agent(name, "background")), "hang"],
    ...Object.fromEntries(names.map((name) => [name, ["hang" as const]])),
  })
  const thread = await client.start()
  const firstChild = new Promise((resolve) => rollcall.subscribe(resolve))
  void thread.send(promptFor("main"))
  await firstChild
  expect((await thread.stop()).unconfirmed).toEqual([])
  await sleep(QUIET_MS)
  expect(new Set(rollcall.list().map(({ status }) => status))).toEqual(new Set(["interrupted"]))
  expect(model.open()).toEqual([])
})

it("stops a workflow with its agents, and refuses one agent alone", async () => {
  const script = `export const meta = { name: "crew", description: "crew" }
await agent(${JSON.stringify(promptFor("worker"))}, { label: "worker" })`
  const { client, rollcall, model, child } = await connect({ main: [[use("Workflow", { script })]], worker: ["hang"] })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await expect.poll(model.open).toEqual(["worker"])
  await expect.poll(() => child("worker")?.status).toBe("running")
  expect((await rollcall.stop(child("worker")!.id)).unconfirmed).toHaveLength(1)
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect(rollcall.list().map(({ status }) => status)).toEqual(["interrupted", "interrupted"])
  await expect.poll(model.open).toEqual([])
})

it("stops the children and shells of an interrupted turn, and spares those of an earlier one", async () => {
  const { client, model, statuses, sandbox } = await connect(
    {
      main: [
        [agent("early", "background"), sleeper("early")],
        [say("started")],
        [agent("late", "background"), sleeper("late")],
        "hang",
      ],
      early: ["hang"],
      late: ["hang"],
    },
    { stopChildrenOfFailedTurns: true },
  )
  const thread = await client.start()
  await thread.send(promptFor("main"))
  const turn = thread.send("More.")
  const [early, late] = [await pidOf(sandbox, "early"), await pidOf(sandbox, "late")]
  await expect.poll(() => model.requests.filter(({ actor }) => actor === "main").length).toBe(4)
  await thread.interrupt()
  expect((await turn).status).toBe("interrupted")
  await expect.poll(statuses).toEqual({ early: "running", late: "interrupted" })
  await expect.poll(model.open).toEqual(["early"])
  await expect.poll(() => stillRunning([early, late])).toEqual([early])
})

it("withdraws the approval of a child that is stopped", async () => {
  const asked: Array<AgentRequest> = []
  const { client, statuses } = await connect(
    { main: [[agent("helper", "background")]], helper: [[shell("touch made.txt", "foreground")]] },
    { onRequest: (request) => new Promise(() => asked.push(request)) },
  )
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await expect.poll(statuses).toEqual({ helper: "waiting" })
  await thread.stop()
  expect(asked.map(({ signal }) => signal.aborted)).toEqual([true])
})
