import { createRollcall, type Rollcall, type Turn } from "@agent-rollcall/core"
import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { expect, it, onTestFinished } from "vitest"
import { agent, type ClaudeSandbox, promptFor, say, use } from "../support/claude.ts"
import { scene } from "./harness.ts"

const CRON = use("CronCreate", { cron: "0 3 1 1 *", prompt: "Tick." })

async function watch(rollcall: Rollcall, { options }: ClaudeSandbox) {
  const seen = { results: 0, turns: new Array<Turn>() }
  rollcall.onTurn((turn) => seen.turns.push(turn))
  const client = await spawnClaude(rollcall, {
    ...options,
    onRequest: () => "allow",
    onFrame: (frame) => void (frame.type === "result" && seen.results++),
  })
  onTestFinished(client.close)
  return { client, seen }
}

/** A finished turn, whose background children are then stopped. */
async function stopped(names: ReadonlyArray<string>) {
  const { rollcall, sandbox, model } = await scene({
    main: [[CRON, ...names.map((name) => agent(name, "background"))], [say("Done.")]],
    ...Object.fromEntries(names.map((name) => [name, ["hang" as const]])),
  })
  const { client, seen } = await watch(rollcall, sandbox)
  const thread = await client.start()
  const { id, usage } = await thread.send(promptFor("main"))
  await expect.poll(model.open).toEqual(names)
  const requests = model.requests.length
  const { confirmed, unconfirmed } = await thread.stop()
  expect([confirmed.length, unconfirmed, usage.complete]).toEqual([names.length, [], true])
  const finished = { id, status: "completed", result: "Done.", usage }
  return { rollcall, sandbox, model, thread, seen, requests, finished }
}

it.each([[["a"]], [["a", "b", "c"]]])("keeps a finished turn when %j are stopped", async (names) => {
  const { thread, seen, model, requests, finished } = await stopped(names)
  await expect.poll(() => seen.results).toBeGreaterThan(1)
  expect(await thread.settled()).toMatchObject(finished)
  expect(new Set(seen.turns.map(({ id }) => id))).toEqual(new Set([null, finished.id]))
  expect(model.requests).toHaveLength(requests)
  expect(await thread.send("Are you there?")).toMatchObject({ result: "Noted.", usage: { complete: true } })
})

it.each(["the same", "a new"])("shows no turn when %s Rollcall resumes a stopped tree", async (kind) => {
  const { rollcall, sandbox, thread, model, requests, finished } = await stopped(["a"])
  await thread.close()
  const isSame = kind === "the same"
  const { client, seen } = await watch(isSame ? rollcall : createRollcall(), sandbox)
  const resumed = await client.resume(thread.threadId)
  await expect.poll(() => seen.results).toBe(1)
  expect(await resumed.settled()).toMatchObject(isSame ? finished : { id: null, status: "pending" })
  expect(model.requests).toHaveLength(requests)
  expect(await resumed.send("Are you there?")).toMatchObject({ result: "Noted.", usage: { complete: isSame } })
})

it.each([[[]], [["a"]]])("ends no turn when it closes a root that was resumed after a Stop of %j", async (names) => {
  const { sandbox, thread } = await stopped(names)
  await thread.close()
  const { client, seen } = await watch(createRollcall(), sandbox)
  const resumed = await client.resume(thread.threadId)
  await expect.poll(() => seen.results).toBe(names.length)
  expect(await resumed.settled()).toMatchObject({ id: null, status: "pending" })
  await client.close()
  expect(seen.turns.filter(({ status }) => status !== "pending")).toEqual([])
})

it("shows only the turn of a prompt that is sent as soon as a stopped tree is resumed", async () => {
  const { sandbox, thread } = await stopped(["a"])
  await thread.close()
  const { client, seen } = await watch(createRollcall(), sandbox)
  const turn = await (await client.resume(thread.threadId)).send("Are you there?")
  expect(turn).toMatchObject({ status: "completed", result: "Noted." })
  expect(new Set(seen.turns.map(({ id }) => id))).toEqual(new Set([null, turn.id]))
})
