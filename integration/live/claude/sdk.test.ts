import { tagOf, wrapQuery } from "@agent-rollcall/claude-adapter"
import type { Query } from "@anthropic-ai/claude-agent-sdk"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { agent, say, shell } from "../support/claude.ts"
import { stillRunning } from "../support/processes.ts"
import { ask, deepTree, pidOf, scene, STOPPED_DEEP_TREE } from "./harness.ts"

it("gives the app's loop every message with its tag, and keeps the query's methods", async () => {
  const { rollcall, sandbox, child } = await scene({
    main: [[agent("helper", "foreground")], [say("all done")]],
    helper: [[say("helped")]],
  })
  const wrapped: Query = wrapQuery(rollcall, ask(sandbox, {}, false), { rootId: "chat" })
  expect((await wrapped.supportedModels()).length).toBeGreaterThan(0)
  const messages = []
  for await (const message of wrapped) messages.push(message)
  expect(messages.at(-1)).toMatchObject({ type: "result", result: "all done" })
  expect(new Set(messages.map((message) => tagOf(message)?.owner))).toEqual(new Set(["root", "child"]))
  expect(child("helper")).toMatchObject({ rootId: "chat", status: "completed", result: "helped" })
})

it("shows a child as waiting while canUseTool decides", async () => {
  const { rollcall, sandbox } = await scene({
    main: [[agent("helper", "foreground")]],
    helper: [[shell("touch made.txt", "foreground")], [say("made")]],
  })
  const history: Array<string> = []
  rollcall.subscribe(({ subagent: { status } }) => history.at(-1) === status || history.push(status))
  const wrapped = wrapQuery(rollcall, ({ showWaiting }) =>
    ask(sandbox, {
      canUseTool: showWaiting(async (_tool, input) => {
        await expect.poll(() => history.at(-1)).toBe("waiting")
        return { behavior: "allow", updatedInput: input }
      }),
    }),
  )
  for await (const { type } of wrapped) if (type === "result") break
  expect(history).toEqual(["running", "waiting", "running", "completed"])
})

it.each([true, false])("stops a tree three deep from inside the loop (with the hook: %s)", async (hasHook) => {
  const { rollcall, sandbox, model, statuses } = await scene(deepTree([say("started")]))
  const wrapped = wrapQuery(
    rollcall,
    ({ stayStopped }) =>
      ask(sandbox, {
        perTaskStopAffordance: true,
        canUseTool: async (_tool, input) => ({ behavior: "allow", updatedInput: input }),
        hooks: hasHook ? { UserPromptSubmit: [{ hooks: [stayStopped] }] } : {},
      }),
    { rootId: "chat", perTaskStopAffordance: true },
  )
  let stopped = 0
  for await (const message of wrapped) {
    if (message.type !== "system") continue
    if (message.subtype === "task_notification" && message.status === "stopped" && ++stopped === 5) break
    if (message.subtype !== "task_started" || message.description !== "leaf") continue
    const shells = [await pidOf(sandbox, "root"), await pidOf(sandbox, "middle")]
    await sleep(1000)
    await expect.poll(model.open).toEqual(["leaf", "sibling"])
    const count = model.requests.length
    expect((await rollcall.stop("chat")).unconfirmed).toEqual([])
    await sleep(1000)
    expect(statuses()).toEqual(STOPPED_DEEP_TREE)
    expect(model.open()).toEqual([])
    if (hasHook) expect(model.requests.slice(count)).toEqual([])
    await expect.poll(() => stillRunning(shells)).toEqual([])
  }
  // What Stop had to read was still given to the loop: three agents and two shells.
  expect(stopped).toBe(5)
})

it("ends the open children when the loop breaks", async () => {
  const { rollcall, sandbox, model, child } = await scene({ main: [[agent("helper", "foreground")]], helper: ["hang"] })
  for await (const { type } of wrapQuery(rollcall, ask(sandbox))) {
    if (type !== "system" || child("helper") === undefined) continue
    await expect.poll(model.open).toEqual(["helper"])
    break
  }
  expect(child("helper")).toMatchObject({ status: "interrupted", cause: "process_exited" })
  await expect.poll(model.open).toEqual([])
})
