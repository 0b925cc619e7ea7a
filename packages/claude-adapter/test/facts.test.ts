import { createRollcall, type PriceLookup, SendRefused } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { claude } from "../src/index.ts"
import { init, result, started } from "./frames.ts"
import { live, named, saved } from "./panel.ts"
import * as rows from "./saved-rows.ts"
import { recording } from "./support.ts"

const SONNET = { input: 3, cachedInput: 0.3, cacheWrite: 3.75, hourCacheWrite: 6, output: 15 }
const HAIKU = { input: 1, cachedInput: 0.1, cacheWrite: 1.25, hourCacheWrite: 2, output: 5 }
const prices = { "claude-sonnet-4-5": SONNET, "claude-haiku-4-5": HAIKU }
const tiered: PriceLookup = (_model, { inputTokens }) => ({ input: inputTokens > 200_000 ? 2 : 1, output: 0 })

it("gives folders, output files, context windows and cache writes", async () => {
  const [heard, read] = [live().rollcall, await saved()]
  for (const rollcall of [heard, read]) {
    expect(rollcall.roots()).toMatchObject([{ cwd: "/demo/project", model: "claude-sonnet-4-5" }])
    expect(named(rollcall, "fore")).toMatchObject({
      cwd: "/demo/project",
      outputFile: expect.stringMatching(/\.output$/),
      usage: { cachedInputTokens: 3000, cacheWriteTokens: 700, hourCacheWriteTokens: 200 },
    })
  }
  expect(heard.list().map(({ contextWindow }) => contextWindow)).toEqual([200_000, 200_000])
  expect(heard.roots()[0]?.usage).toMatchObject({ cacheWriteTokens: 700, hourCacheWriteTokens: 200 })
})

it("prices the root from its frames and its children from their files, to the sum that Claude billed", async () => {
  const root = live(undefined, { prices }).rollcall.roots()[0]
  const children = (await saved(undefined, { prices })).list().map(({ estimatedCostUsd }) => estimatedCostUsd ?? NaN)
  expect(children.reduce((a, b) => a + b, root?.estimatedCostUsd ?? NaN)).toBeCloseTo(root?.tree.costUsd ?? NaN, 8)
})

it("prices each request by its own size, for a root and in a file", async () => {
  const replies = [150_000, 150_001, 300_000].map((size) => rows.reply(`m${size}`, rows.text("."), "tool_use", size))
  expect(live([init(), ...replies], { prices: tiered }).rollcall.root("s")?.estimatedCostUsd).toBeCloseTo(0.9)
  const home = rows.save([...rows.root(rows.user("Go.")), ...rows.by("a1", rows.user("Sort it."), ...replies)])
  expect((await saved(home, { prices: tiered })).get("a1")?.estimatedCostUsd).toBeCloseTo(0.9)
})

it("takes a summary, an effort and a worktree, and does not guess the folder of a child in one", () => {
  const call = rows.calls("c", "Agent", { description: "Sorter", isolation: "worktree", effort: "high" })
  const { rollcall, connection } = live([
    { ...init(), cwd: "/app" },
    call,
    started("a", { tool_use_id: "c" }),
    started("g", { parent_task_id: "a" }),
    { ...started("a"), subtype: "task_progress", summary: "Reading the tests" },
  ])
  expect(rollcall.list()).toMatchObject([{ cwd: null, effort: "high", summary: "Reading the tests" }, { cwd: null }])
  const done = { status: "completed", agentId: "a", worktreePath: "/app/tree" }
  connection.push({ ...rows.returns("c", "Sorted."), session_id: "s", tool_use_result: done })
  expect(rollcall.get("a")?.cwd).toBe("/app/tree")
})

it("gives a workflow's phase, and says that its agents cannot be stopped alone or given input", async () => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(claude, { request: async () => ({}) })
  const agent = { type: "workflow_agent", agentId: "a", state: "start", phaseTitle: "Scan" }
  const workflow = started("w", { session_id: "s", task_type: "local_workflow" })
  for (const frame of [workflow, { ...workflow, subtype: "task_progress", workflow_progress: [agent] }])
    connection.push(frame)
  expect(rollcall.list()).toMatchObject([
    { phase: "Scan", can: { stop: true, send: false } },
    { phase: "Scan", can: { stop: false, send: false } },
  ])
  await expect(rollcall.send("w", "More.")).rejects.toThrow(SendRefused)
  await expect(rollcall.send("w", "More.")).rejects.toThrow("claude takes none for its subagents")
  rollcall.close()
})

it("gives each child that waited its model's context window", () => {
  const { rollcall } = live(recording("parallel"))
  expect(new Set(rollcall.list().map(({ contextWindow }) => contextWindow))).toEqual(new Set([200_000]))
})

it("titles a root by the first prompt that the app sent, even before Claude has named the session", () => {
  const { rollcall, connection } = live([])
  connection.sent({ type: "user", message: { content: [rows.text("Fix the build")] } })
  for (const frame of [init(), result()]) connection.push({ ...frame, session_id: "s" })
  connection.sent({ type: "user", message: { content: "And the tests" } })
  expect(rollcall.root("s")?.title).toBe("Fix the build")
})

it.each([
  [[], "Fix the build"],
  [[{ type: "ai-title", aiTitle: "Made up" }], "Made up"],
  [
    [
      { type: "custom-title", customTitle: "Mine" },
      { type: "ai-title", aiTitle: "Made up" },
    ],
    "Mine",
  ],
])("titles a saved root with %j as %s", async (titles, expected) => {
  const home = rows.save(
    rows.root(rows.user("<command-name>/clear</command-name>"), rows.user("Fix the build"), ...titles),
  )
  expect((await saved(home)).root(rows.ROOT)?.title).toBe(expected)
})
