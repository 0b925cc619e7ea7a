// The estimate beside Claude's own bill, and the guard's caps.

import { claude, spawnClaude } from "@agent-rollcall/claude-adapter"
import { createRollcall, type GuardTrip } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { priceList } from "@agent-rollcall/prices"
import { expect, it, onTestFinished } from "vitest"
import { agent, type Block, promptFor, say, shell, use } from "../support/claude.ts"
import { connect } from "./harness.ts"

const cached = (inputTokens: number, ...blocks: Array<Block>) => ({
  inputTokens,
  cache: { read: 30_000, written: 5000, writtenForAnHour: 2000 },
  blocks,
})

const echo = shell("echo hello", "foreground")

it("estimates a tree on three models as Claude bills it, and again from its files", async () => {
  const prices = priceList()
  const agents = {
    small: { description: "Small", prompt: "Work.", model: "claude-haiku-4-5" },
    large: { description: "Large", prompt: "Work.", model: "claude-opus-4-5" },
  }
  const { client, rollcall, sandbox, child } = await connect(
    {
      main: [
        cached(
          700,
          agent("fore", "foreground", { subagent_type: "small" }),
          agent("back", "background", { subagent_type: "large" }),
        ),
        () => cached(900, use("SendMessage", { to: child("fore")?.id, message: "Again.", summary: "again" })),
      ],
      fore: [
        cached(100, agent("inner", "foreground", { subagent_type: "large" })),
        cached(200, say("once")),
        cached(300, say("twice")),
      ],
      inner: [cached(400, echo), cached(500, say("inner done"))],
      // Together these are past the size at which a request costs more.
      back: [cached(90_000, echo), cached(90_001, say("back done"))],
    },
    {},
    { prices },
  )
  const thread = await client.start({ params: { agents } })
  await thread.send(promptFor("main"))
  await thread.settled()
  await client.close()
  const tree = rollcall.root(thread.id)?.tree
  expect(
    rollcall
      .list()
      .map(({ model }) => model)
      .sort(),
  ).toEqual(["claude-haiku-4-5", "claude-opus-4-5", "claude-opus-4-5"])
  expect(tree).toMatchObject({
    usage: {
      cachedInputTokens: 9 * 30_000,
      cacheWriteTokens: 9 * 7000,
      hourCacheWriteTokens: 9 * 2000,
      complete: true,
    },
    costComplete: true,
    estimateComplete: true,
  })
  expect(tree?.costUsd).toBeGreaterThan(1)
  expect(tree?.estimatedCostUsd).toBeCloseTo(tree?.costUsd ?? NaN, 8)

  const saved = createRollcall({ prices })
  await replayPath(saved, sandbox.options.env.CLAUDE_CONFIG_DIR ?? "", { adapters: [claude] })
  const resumed = createRollcall({ prices })
  const next = await spawnClaude(resumed, sandbox.options)
  onTestFinished(next.close)
  await next.resume(thread.threadId)
  for (const { id, estimatedCostUsd } of rollcall.list()) {
    for (const other of [saved, resumed])
      expect(other.get(id)?.estimatedCostUsd).toBeCloseTo(estimatedCostUsd ?? NaN, 8)
  }
})

it.each(["foreground", "background"] as const)("stops a child in the %s that passes its cap", async (where) => {
  const { client, rollcall, model, child } = await connect(
    { main: [[agent("greedy", where)]], greedy: [[echo], { inputTokens: 9000, blocks: [echo] }, "hang"] },
    { exactUsage: false },
    { guard: { tokensPerChild: 5000, action: "stop" } },
  )
  const trips: Array<GuardTrip> = []
  rollcall.onGuard((trip) => trips.push(trip))
  const thread = await client.start()
  await thread.send(promptFor("main"))
  expect((await thread.settled()).status).toBe("completed")
  expect(child("greedy")).toMatchObject({ status: "interrupted", cause: "reported", stoppedBy: "guard" })
  expect(trips).toMatchObject([{ cap: "tokensPerChild", subagentId: child("greedy")?.id, reached: 10_002 }])
  await expect.poll(model.open).toEqual([])
})

it("stops a tree past its dollars, which only the file of a grandchild shows", async () => {
  const { client, model, child } = await connect(
    {
      main: [[agent("parent", "foreground")]],
      parent: [[agent("greedy", "foreground")]],
      greedy: [{ inputTokens: 100_000, blocks: [echo] }, "hang"],
    },
    {},
    { prices: priceList(), guard: { usdPerRoot: 0.25, action: "stop" } },
  )
  const thread = await client.start()
  expect((await thread.send(promptFor("main"))).status).toBe("interrupted")
  await thread.settled()
  for (const name of ["parent", "greedy"])
    expect(child(name)).toMatchObject({ status: "interrupted", stoppedBy: "guard" })
  await expect.poll(model.open).toEqual([])
})

it("sees what a child spends in a follow-up", async () => {
  const { client, rollcall, model, child } = await connect(
    {
      main: [
        [agent("greedy", "foreground")],
        [say("done")],
        () => [use("SendMessage", { to: child("greedy")?.id, message: "Again.", summary: "again" })],
      ],
      greedy: [[say("once")], { inputTokens: 4500, blocks: [echo] }, "hang"],
    },
    {},
    { guard: { tokensPerChild: 5000, action: "stop" } },
  )
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await expect.poll(() => child("greedy")?.usage.complete).toBe(true)
  await thread.send("Once more.")
  await rollcall.settled(thread.id)
  expect(child("greedy")).toMatchObject({ run: 2, status: "interrupted", stoppedBy: "guard" })
  await expect.poll(model.open).toEqual([])
})
