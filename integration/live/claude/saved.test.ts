import { claude, spawnClaude } from "@agent-rollcall/claude-adapter"
import { createRollcall, type Item, type Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, it, onTestFinished } from "vitest"
import { agent, promptFor, say, shell, use } from "../support/claude.ts"
import { connect, scene } from "./harness.ts"

const shown = (rollcall: Rollcall) =>
  Object.fromEntries(
    rollcall
      .list()
      .map(({ id, parentId, rootId, name, status, run, result, spawnCallId, usage }) => [
        id,
        { parentId, rootId, name, status, run, result, spawnCallId, usage },
      ]),
  )

function itemsOf(rollcall: Rollcall) {
  const items: Array<Item> = []
  rollcall.onItem(({ item }) => items.push(item))
  return items
}

async function reopen(home = "") {
  const rollcall = createRollcall()
  const items = itemsOf(rollcall)
  await replayPath(rollcall, home, { adapters: [claude] })
  return { rollcall, items }
}

it("saves what was shown live, and both give the model's own count", async () => {
  const { client, rollcall, sandbox, model, child, statuses } = await connect({
    main: [
      [agent("fore", "foreground"), agent("back", "background"), agent("bad", "foreground")],
      () => [use("SendMessage", { to: child("fore")?.id, message: "Again.", summary: "again" })],
    ],
    fore: [[say("asking"), agent("inner", "foreground")], [say("once")], [say("twice")]],
    inner: [[say("inner done")]],
    back: [[say("looking"), shell("echo hello", "foreground")], [say("back done")]],
    bad: ["refuse"],
  })
  const liveItems = itemsOf(rollcall)
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  await client.close()
  expect(statuses()).toEqual({ fore: "completed", inner: "completed", back: "completed", bad: "failed" })
  expect(child("fore")).toMatchObject({ run: 2, result: "twice" })
  for (const name of ["fore", "inner", "back"]) {
    const count = model.requests.filter(({ actor }) => actor === name).length
    expect(child(name)?.usage).toMatchObject({ inputTokens: 1000 * count, outputTokens: 20 * count, complete: true })
  }
  const saved = await reopen(sandbox.options.env.CLAUDE_CONFIG_DIR)
  expect(shown(saved.rollcall)).toEqual(shown(rollcall))
  const done = liveItems.filter((item) => item.kind !== "request" && !(item.kind === "text" && item.role === "user"))
  expect(done.length).toBeGreaterThan(8)
  for (const item of done) expect(saved.items).toContainEqual(item)
})

it("saves a stopped child as it was shown", async () => {
  const { client, rollcall, sandbox, model, child } = await connect({
    main: [[agent("slow", "background")]],
    slow: [[shell("echo hello", "foreground")], "hang"],
  })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await expect.poll(() => model.requests.filter(({ actor }) => actor === "slow").length).toBe(2)
  await rollcall.stop(thread.id)
  await client.close()
  expect(child("slow")).toMatchObject({ status: "interrupted", usage: { outputTokens: 20, complete: false } })
  expect(shown((await reopen(sandbox.options.env.CLAUDE_CONFIG_DIR)).rollcall)).toEqual(shown(rollcall))
})

it("saves a workflow's agents under it", async () => {
  const script = `export const meta = { name: "demo", description: "One job" }
return await agent("${promptFor("job")}", { label: "job" })`
  const { client, rollcall, sandbox, child } = await connect({ main: [[use("Workflow", { script })]] })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  await client.close()
  expect(child("job")?.usage).toMatchObject({ inputTokens: 1000, outputTokens: 20, complete: true })
  const id = child("job")?.id ?? ""
  expect(shown((await reopen(sandbox.options.env.CLAUDE_CONFIG_DIR)).rollcall)[id]).toEqual(shown(rollcall)[id])
})

it("leaves the parent's request out of a forked child's usage", async () => {
  const fork = use("Agent", { description: "twin", prompt: "Carry on.", subagent_type: "fork" })
  const { rollcall, sandbox, child } = await scene({ main: [[fork]] })
  const env = { ...sandbox.options.env, CLAUDE_CODE_FORK_SUBAGENT: "1" }
  const client = await spawnClaude(rollcall, { ...sandbox.options, env })
  onTestFinished(client.close)
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  await client.close()
  expect(child("twin")?.usage).toMatchObject({ inputTokens: 1000, outputTokens: 20, complete: true })
  expect(shown((await reopen(sandbox.options.env.CLAUDE_CONFIG_DIR)).rollcall)).toEqual(shown(rollcall))
})
