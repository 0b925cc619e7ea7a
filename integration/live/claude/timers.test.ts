// Claude's timers fire on the minute, no sooner than a minute away. So the scenes of this file share one wait.

import { createRollcall, type Turn } from "@agent-rollcall/core"
import { spawnClaude, wrapQuery } from "@agent-rollcall/claude-adapter"
import { query, type SDKUserMessage } from "@anthropic-ai/claude-agent-sdk"
import { expect, it, onTestFinished } from "vitest"
import { promptFor, say, use } from "../support/claude.ts"
import { connect, scene } from "./harness.ts"

const LONG = { timeout: 200_000, interval: 200 }
const WAKEUP = use("ScheduleWakeup", { delaySeconds: 60, reason: "a build", prompt: "Look again.", noop: false })
const CRON = use("CronCreate", { cron: "* * * * *", prompt: "Tick." })
const FINISHED = { status: "completed", result: "later", usage: { complete: true } }

function countResults() {
  const seen = {
    results: 0,
    onFrame: (frame: object) => void ("type" in frame && frame.type === "result" && seen.results++),
  }
  return seen
}

async function asleep(timer: typeof WAKEUP) {
  const seen = countResults()
  const parts = await connect({ main: [[timer], [say("later")]] }, { onFrame: seen.onFrame })
  const thread = await parts.client.start()
  expect(await thread.send(promptFor("main"))).toMatchObject({ ...FINISHED, willWake: "timer" })
  return { ...parts, thread, seen }
}

async function wakes() {
  const { thread, seen } = await asleep(WAKEUP)
  await expect.poll(() => seen.results, LONG).toBe(2)
  expect(await thread.settled()).toMatchObject({ result: "Noted." })
  expect(await thread.settled()).not.toHaveProperty("willWake")
}

async function staysStopped(nextPrompt?: string) {
  const { thread, seen, model, diagnostics } = await asleep(WAKEUP)
  expect((await thread.stop()).unconfirmed).toEqual([])
  if (nextPrompt !== undefined) await thread.send(nextPrompt)
  const [turn, requests, results] = [await thread.settled(), model.requests.length, seen.results]
  expect(turn).not.toHaveProperty("willWake")
  await expect.poll(() => seen.results, LONG).toBe(results + 1)
  expect([await thread.settled(), model.requests.length]).toEqual([turn, requests])
  expect(await thread.send("Are you there?")).toMatchObject({ result: "Noted.", usage: { complete: true } })
  expect(diagnostics).toEqual([])
}

async function staysStoppedWhenResumed() {
  const { thread, model, sandbox } = await asleep(CRON)
  await thread.stop()
  await thread.close()
  const [seen, requests] = [countResults(), model.requests.length]
  const client = await spawnClaude(createRollcall(), { ...sandbox.options, onFrame: seen.onFrame })
  onTestFinished(client.close)
  const resumed = await client.resume(thread.threadId)
  await expect.poll(() => seen.results, LONG).toBeGreaterThan(0)
  expect([(await resumed.settled()).status, model.requests.length]).toEqual(["pending", requests])
}

async function staysStoppedInQuery() {
  const { rollcall, sandbox, model } = await scene({ main: [[WAKEUP], [say("later")]] })
  const { bin, cwd, env } = sandbox.options
  const turns: Array<Turn> = []
  rollcall.onTurn((turn) => turns.push(turn))
  async function* prompt(): AsyncGenerator<SDKUserMessage> {
    yield { type: "user", message: { role: "user", content: promptFor("main") }, parent_tool_use_id: null }
    await new Promise(() => {})
  }
  const messages = wrapQuery(
    rollcall,
    ({ stayStopped }) => {
      const hooks = { UserPromptSubmit: [{ hooks: [stayStopped] }] }
      return query({
        prompt: prompt(),
        options: { pathToClaudeCodeExecutable: bin, cwd, env, permissionMode: "default", hooks },
      })
    },
    { rootId: "chat" },
  )
  let results = 0
  for await (const { type } of messages) {
    if (type !== "result") continue
    if (++results === 2) break
    expect(turns.at(-1)?.willWake).toBe("timer")
    expect((await rollcall.stop("chat")).unconfirmed).toEqual([])
  }
  expect([results, model.requests.length]).toEqual([2, 2])
  expect(turns.at(-1)).toMatchObject(FINISHED)
}

it("says that a timer will wake the root, and keeps a stopped root stopped", { timeout: 300_000 }, async () => {
  await Promise.all([
    wakes(),
    staysStopped(),
    staysStopped("One more thing."),
    staysStoppedWhenResumed(),
    staysStoppedInQuery(),
  ])
})
