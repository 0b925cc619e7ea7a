// Each seed is a forest of children, played once for every tick and every kind of blow.

import assert from "node:assert/strict"
import { createRollcall, isOpen, type SubagentEvent } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import type { SpawnSpec, WorkContext } from "../../src/api.ts"
import { call, idle, setUp, untilAborted } from "./harness.ts"

const FUNDS = { tokens: 100_000, steps: 1000, usd: 100 }
const SEEDS = 12
type Blow = "cancel" | "timeout" | "shutdown" | "crash"

function randomFrom(seed: number) {
  let state = seed * 7919 + 1
  return (below: number) => (state = (state * 48_271) % 2_147_483_647) % below
}

function scriptsFrom(seed: number) {
  const random = randomFrom(seed)
  return Array.from({ length: 7 }, (_, index) => ({
    id: `c${index}`,
    parent: index < 4 ? null : `c${random(index)}`,
    dependsOn: index > 0 && index < 4 && random(2) === 0 ? [`c${random(index)}`] : [],
    calls: Array.from({ length: 1 + random(3) }, () => 1 + random(40)),
    budget: random(2) === 0 ? { tokens: 30 + random(200) } : undefined,
    key: random(5) === 0 ? "same" : undefined,
    failingTiers: [0, 0, 0, 1, 2][random(5)] ?? 0,
    isDeaf: random(5) === 0,
    waits: random(2) === 0,
  }))
}

function assertOneEndPerStart(events: ReadonlyArray<SubagentEvent>) {
  for (const id of new Set(events.map(({ subagent }) => subagent.id))) {
    const types = events.filter(({ subagent }) => subagent.id === id).map(({ type }) => type[0])
    assert.match(types.join(""), /^(su*e)+$/, id)
  }
}

/** Returns the causes seen, or null if all was over before that tick. */
async function play(seed: number, blow: Blow, at: number) {
  const { rollcall, delegation, clock, events, told, diagnostics } = setUp({
    concurrency: 2,
    cancelDeadlineMs: 1,
    roles: { ladder: [{ provider: "0" }, { provider: "1" }] },
  })
  delegation.setBudget("root", FUNDS)
  const scripts = scriptsFrom(seed)
  const books = new Map<string, { tokens: number; steps: number; open: number }>()
  const hasEnded = (id: string) => !isOpen(rollcall.get(id)?.status ?? "pending")
  const ranAfterEnd: Array<string> = []

  const specOf = (script: (typeof scripts)[number]): Omit<SpawnSpec, "parentId"> => ({
    id: script.id,
    dependsOn: script.dependsOn,
    budget: script.budget,
    key: script.key,
    name: script.id,
    role: "ladder",
    reportsUsd: true,
    timeoutMs: blow === "timeout" ? at : undefined,
    async work(context: WorkContext) {
      if (hasEnded(script.id)) ranAfterEnd.push(script.id)
      const book = books.get(script.id) ?? { tokens: 0, steps: 0, open: 0 }
      books.set(script.id, book)
      const tier = Number(context.tier?.provider)
      const children = scripts.filter(({ parent }) => parent === script.id && tier === 0)
      const ids = children.map((child) => context.spawn(specOf(child)).id)
      for (const tokens of script.calls) {
        const open = context.beginCall()
        book.open++
        const reply = new Promise<void>((resolve) => clock.after(script.isDeaf ? 3 : 1, resolve))
        await (script.isDeaf ? reply : Promise.race([reply, untilAborted(context)]))
        if (!hasEnded(script.id)) {
          book.tokens += tokens
          book.steps++
          book.open--
        }
        open.commit({ ...call(tokens), usd: 0.25 })
      }
      if (script.waits) await context.wait(ids)
      if (tier < script.failingTiers) throw new Error("broken")
      return "done"
    },
  })

  function assertTallies(from = rollcall) {
    for (const { id, usage, steps, costUsd } of from.list()) {
      const book = books.get(id) ?? { tokens: 0, steps: 0, open: 0 }
      assert.deepEqual([usage.inputTokens, steps, costUsd ?? 0], [book.tokens, book.steps, book.steps / 4], id)
      if (book.open > 0) assert.equal(usage.complete, false, id)
      if (!books.has(id) && from === rollcall) assert.equal(usage.complete, true, id)
    }
  }

  for (const script of scripts) if (script.parent === null) delegation.spawn({ ...specOf(script), parentId: "root" })
  let tick = 0
  let toldBeforeShutdown: number | undefined
  for (; !rollcall.isSettled("root"); tick++) {
    assert.ok(tick < 200, "It never settled.")
    const open = rollcall.list().filter(({ status }) => isOpen(status))
    if (tick === at && blow === "cancel") void delegation.cancel(open[(seed + at) % open.length]?.id ?? "")
    if (tick === at && blow === "shutdown") {
      toldBeforeShutdown = told.length
      void delegation.close()
    }
    if (tick === at && blow === "crash") {
      const next = createRollcall({ clock })
      const before = [...events]
      next.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
      next.subscribe((event) => before.push(event))
      const recovered = next.recover()
      assert.equal(recovered.length, open.length)
      assert.ok(recovered.every(({ cause, usage }) => cause === "host_restarted" && !usage.complete))
      assert.ok(next.isSettled("root"))
      assertOneEndPerStart(before)
      assertTallies(next)
      return ["host_restarted"]
    }
    await idle()
    clock.advance(1)
    await idle()
  }
  clock.advance(10_000)
  await idle()

  assertOneEndPerStart(events)
  assertTallies()
  const total = (field: "tokens" | "steps") => [...books.values()].reduce((sum, book) => sum + book[field], 0)
  assert.deepEqual(delegation.remaining("root"), {
    tokens: FUNDS.tokens - total("tokens"),
    steps: FUNDS.steps - total("steps"),
    usd: FUNDS.usd - total("steps") / 4,
  })
  assert.deepEqual([told.length, new Set(told).size], Array(2).fill(toldBeforeShutdown ?? rollcall.list().length))
  assert.deepEqual([ranAfterEnd, diagnostics], [[], []])
  for (const { id, cause } of rollcall.list()) if (cause === "dependency_failed") assert.ok(!books.has(id), id)
  return tick <= at ? null : rollcall.list().map(({ cause }) => cause)
}

it.each([
  ["cancel", ["cancel_requested", "superseded", "budget_exhausted", "dependency_failed", "reported"]],
  ["timeout", ["timeout"]],
  ["shutdown", ["shutdown"]],
  ["crash", ["host_restarted"]],
] satisfies Array<[Blow, Array<string>]>)("keeps its books through a %s at every point", async (blow, expected) => {
  const seen = new Set<string | null>()
  for (let seed = 1; seed <= SEEDS; seed++) {
    for (let at = 0; ; at++) {
      const causes = await play(seed, blow, at).catch((cause) => {
        throw new Error(`Seed ${seed}, tick ${at}: ${cause.message}`, { cause })
      })
      if (causes === null) break
      for (const cause of causes) seen.add(cause)
    }
  }
  expect([...seen]).toEqual(expect.arrayContaining(expected))
})
