import { existsSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { spawnCodex } from "@agent-rollcall/codex-adapter"
import { Codex } from "@agent-rollcall/effect3/codex"
import { createRollcall } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect3"
import { createDelegation, threadRunner } from "@agent-rollcall/delegation"
import { Delegation } from "@agent-rollcall/effect3/delegation"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describe, expect, onTestFinished, test } from "vitest"
import { latch, VERSIONS } from "../codex/harness.ts"
import { agent, claudeSandbox, promptFor, say, shell } from "../support/claude.ts"
import { scriptedCodex } from "../support/codex.ts"

const hang = { hang: true } as const
const dollarLimit = ({ remaining }) => ({ args: remaining().usd ? [`--max-budget-usd=${remaining().usd}`] : [] })
const PLENTY = { tokens: 1_000_000 }

async function setUp({
  version = "v1",
  codex = {},
  claude = {},
  onRequest = undefined,
  params = undefined,
  options = {},
}) {
  const sandboxes = { codex: await scriptedCodex(version, codex), claude: await claudeSandbox(claude) }
  const rollcall = createRollcall(options)
  const clients = []
  const openCodex = () => spawnCodex(rollcall, { ...sandboxes.codex.options, onRequest })
  const openClaude = () => spawnClaude(rollcall, { ...sandboxes.claude.options, onRequest })
  const runners = {
    codex: threadRunner({
      open: () => openCodex().then((client) => (clients.push(client), client)),
      reportsUsd: false,
      threadOptions: { params },
    }),
    claude: threadRunner({ open: openClaude, reportsUsd: true, threadOptions: dollarLimit }),
    missing: threadRunner({ open: () => spawnCodex(rollcall, { bin: "/no/such/codex" }), reportsUsd: false }),
  }
  const roles = {
    codex: [{ provider: "codex" }],
    claude: [{ provider: "claude" }],
    ladder: [{ provider: "missing" }, { provider: "codex" }, { provider: "claude", model: "claude-haiku-4-5" }],
  }
  const delegation = createDelegation(rollcall, { runners, roles })
  onTestFinished(async () => {
    await delegation.close()
    for (const part of [...Object.values(runners), ...Object.values(sandboxes)]) await part.close()
  })
  const spawn = (role, more = {}) =>
    delegation.spawn({ parentId: "app", name: role, role, instructions: promptFor("main"), ...more })
  return { ...sandboxes, rollcall, delegation, spawn, clients }
}

describe.each(VERSIONS)("Codex %s", (version) => {
  test("usage is exact, the child waits on its native child, and the budget pays for both", async () => {
    const late = latch()
    const { spawn, codex, rollcall, delegation } = await setUp({
      version,
      codex: { root: [{ spawn: ["native"] }, { text: "Done." }], native: [{ text: "Late.", after: late.after }] },
    })
    delegation.setBudget("app", PLENTY)
    const { id, ended } = spawn("codex")
    await expect.poll(() => rollcall.get(id)).toMatchObject({ status: "waiting", waitingOn: "children" })
    late.open()
    const [{ subagent, value }, own, native] = [await ended, codex.model.usageOf("root"), codex.model.usageOf("native")]
    expect(value).toBe("Done.")
    expect(subagent).toMatchObject({ status: "completed", steps: 2, costUsd: null, usage: { ...own, complete: true } })
    expect(rollcall.children(id)).toMatchObject([{ rootId: "app", origin: "provider", usage: native }])
    const spent = own.inputTokens + own.outputTokens + native.inputTokens + native.outputTokens
    expect(delegation.remaining("app").tokens).toBe(PLENTY.tokens - spent)
    expect(rollcall.isSettled(`${id}/1`), "the thread's root is forgotten").toBe(false)
  })

  test("a cancel while it waits on children stops them, and it ends cancelled", async () => {
    const { spawn, codex, rollcall } = await setUp({
      version,
      codex: { root: [{ spawn: ["native"] }], native: [hang] },
    })
    const { id, cancel } = spawn("codex")
    await expect.poll(() => [rollcall.get(id).waitingOn, codex.model.open()]).toEqual(["children", ["native"]])
    expect(await cancel()).toMatchObject({
      status: "cancelled",
      usage: { ...codex.model.usageOf("root"), complete: true },
    })
    expect(rollcall.children(id)).toMatchObject([{ status: "interrupted", inferred: false }])
    await expect.poll(codex.model.open).toEqual([])
  })
})

test("a budget bites in the middle of a Codex turn", async () => {
  const root = Array.from({ length: 20 }, () => ({ shell: "true", after: 300 }))
  const { spawn, codex } = await setUp({ codex: { root } })
  const { subagent } = await spawn("codex", { budget: { tokens: 2000 } }).ended
  const usage = { ...codex.model.usageOf("root"), complete: false }
  expect(subagent).toMatchObject({ status: "cancelled", cause: "budget_exhausted", steps: 2, usage })
  await expect.poll(codex.model.open).toEqual([])
})

test("a guard stops a delegated Codex and its native child, and the root has counted each call once", async () => {
  const late = latch()
  const { spawn, codex, rollcall } = await setUp({
    codex: { root: [{ spawn: ["native"] }, { shell: "true", after: late.after }, hang], native: [hang] },
    options: { prices: () => ({ input: 1e6, output: 1e6 }), guard: { usdPerRoot: 2000, action: "stop" } },
  })
  const { id, ended } = spawn("codex")
  await expect.poll(codex.model.open).toContain("native")
  late.open()
  expect((await ended).subagent).toMatchObject({ status: "cancelled", stoppedBy: "guard" })
  expect(rollcall.children(id)).toMatchObject([{ status: "interrupted", stoppedBy: "guard" }])
  const usage = codex.model.usageOf("root")
  const estimatedCostUsd = usage.inputTokens + usage.outputTokens
  expect(rollcall.root("app").tree).toMatchObject({ usage, estimatedCostUsd, estimateComplete: false })
  await expect.poll(codex.model.open).toEqual([])
})

test("a Codex that dies fails its child, and the next child gets a new one", async () => {
  const { spawn, codex, clients, rollcall } = await setUp({ codex: { root: [{ spawn: ["native"] }], native: [hang] } })
  const { id, ended } = spawn("codex")
  await expect.poll(() => rollcall.get(id).waitingOn).toBe("children")
  process.kill(-clients[0].pid, "SIGKILL")
  expect((await ended).subagent).toMatchObject({ status: "failed", error: expect.stringContaining("SIGKILL") })
  expect((await spawn("codex", { instructions: "Task next: go." }).ended).value).toBe("next is done.")
  expect(codex.model.open()).toEqual([])
})

test("a ladder moves up past a failed launch and a failed turn", async () => {
  const { spawn, codex } = await setUp({ codex: { root: [{ http: 400 }] }, claude: { main: [[say("Third time.")]] } })
  const { subagent } = await spawn("ladder").ended
  expect(codex.model.requests).toHaveLength(1)
  const tier = { provider: "claude", model: "claude-haiku-4-5" }
  expect(subagent).toMatchObject({ status: "completed", run: 3, result: "Third time.", ...tier })
})

test("Claude's usage is exact, and its dollars are its own bill", async () => {
  const { spawn } = await setUp({ claude: { main: [[shell("true", "foreground")], [say("Done.")]] } })
  const { subagent } = await spawn("claude", { budget: { usd: 1 } }).ended
  const usage = { inputTokens: 2000, outputTokens: 40, complete: true }
  expect(subagent).toMatchObject({ status: "completed", result: "Done.", steps: 2, usage })
  expect(subagent.costUsd).toBeCloseTo(0.0066, 6)
})

test("Claude's bill for a tree goes to the budget, and is not called the child's own", async () => {
  const { spawn, delegation, rollcall } = await setUp({
    claude: { main: [[agent("native", "foreground")], [say("Done.")]] },
  })
  delegation.setBudget("app", { usd: 1 })
  const { subagent } = await spawn("claude").ended
  expect(subagent).toMatchObject({ status: "completed", costUsd: null, usage: { inputTokens: 2000, complete: true } })
  expect(delegation.remaining("app").usd).toBeCloseTo(1 - 0.0099, 6)
  expect(rollcall.root("app").tree).toMatchObject({ costUsd: 0.0099, costComplete: true })
})

test("Claude, told what is left, stops a turn at the dollar limit", async () => {
  const { spawn, claude } = await setUp({ claude: { main: Array(20).fill([shell("true", "foreground")]) } })
  const { subagent } = await spawn("claude", { budget: { usd: 0.005 } }).ended
  expect(subagent).toMatchObject({ status: "cancelled", cause: "budget_exhausted", costUsd: 0.0066 })
  expect(claude.model.requests).toHaveLength(2)
})

test("a budget bites in the middle of a Claude turn, and stops its native child", async () => {
  const step = () => sleep(300, [shell("true", "foreground")])
  const { spawn, claude, rollcall } = await setUp({
    claude: { main: [[agent("native", "background")], ...Array(20).fill(step)], native: ["hang"] },
  })
  const { subagent } = await spawn("claude", { budget: { tokens: 2500 } }).ended
  expect(subagent).toMatchObject({ cause: "budget_exhausted", steps: 3, usage: { inputTokens: 3000, complete: false } })
  expect(rollcall.children(subagent.id)).toMatchObject([{ status: "interrupted" }])
  await expect.poll(claude.model.open).toEqual([])
})

describe.each(["codex", "claude"])("a delegated %s that wants to write", (provider) => {
  const scripts = {
    codex: { root: [{ shell: "touch made", escalate: true }] },
    claude: { main: [[shell("touch made", "foreground")]] },
    params: { approvalPolicy: "on-request", sandbox: "read-only" },
  }

  test.each([true, false])(
    "asks as the app's child, and is declined with no handler (handler: %s)",
    async (isHandled) => {
      const asked = []
      const onRequest = isHandled ? (request) => (asked.push(request), "allow") : undefined
      const parts = await setUp({ ...scripts, onRequest })
      const { subagent } = await parts.spawn(provider).ended
      expect(subagent.status).toBe("completed")
      expect(asked).toMatchObject(isHandled ? [{ kind: "approval", rootId: "app", subagent: { id: subagent.id } }] : [])
      expect(existsSync(join(parts[provider].options.cwd, "made"))).toBe(isHandled)
    },
  )
})

test("a runner can be built from a provider's Layer", async () => {
  const { options, close } = await scriptedCodex("v1", {})
  onTestFinished(close)
  const Live = Delegation.layerEffect(
    Effect.map(Codex, ({ plain }) => ({
      runners: { codex: threadRunner({ open: () => plain, reportsUsd: false }) },
      default: { provider: "codex" },
    })),
  ).pipe(Layer.provide(Codex.layerProcess(options)), Layer.provide(Subagents.layer))
  const program = Effect.flatMap(Delegation, ({ spawn }) =>
    spawn({ parentId: "app", name: "one", instructions: "Go." }),
  )
  const { value } = await Effect.runPromise(Effect.flatMap(program, ({ ended }) => ended).pipe(Effect.provide(Live)))
  expect(value).toBe("root is done.")
})
