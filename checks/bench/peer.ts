import assert from "node:assert/strict"
import { ensureLiveInstalled } from "../../integration/live/support/install.ts"
import { runApp } from "./live/app.ts"
import { runCodexAcp } from "./live/codex-acp.ts"
import { describe, type FakeCodex, withFakeCodex, withoutDeltas } from "./live/fake-codex.ts"
import { check } from "./support/check.ts"
import { median } from "./support/measure.ts"
import { streaming } from "./support/workload.ts"

const GOAL = 10
const ROUNDS = 3
const PLANS = [streaming(200_000), withoutDeltas(600_000)]

async function race(fake: FakeCodex): Promise<boolean> {
  console.log(`  ${describe(fake)}; from the prompt to the end of the turn, medians of ${ROUNDS} runs`)
  const times = { theirs: Array<number>(), ours: Array<number>(), listening: Array<number>() }
  let written = 0
  for (let round = 0; round < ROUNDS; round++) {
    const theirs = await runCodexAcp(fake)
    written = theirs.messages
    times.theirs.push(theirs.turnSeconds)
    times.ours.push((await runApp("plain", "process", fake)).turnSeconds)
    const listening = await runApp("plain", "listeners", fake)
    // Each step has a message, a command and its result.
    assert.ok(listening.frames === fake.frames && listening.items >= 3 * fake.plan.steps * fake.plan.children)
    times.listening.push(listening.turnSeconds)
  }
  const rate = (seconds: Array<number>) => Math.round(fake.frames / median(seconds)).toLocaleString("en")
  const ratio = (seconds: Array<number>) => median(times.theirs) / median(seconds)
  const versus = (seconds: Array<number>) => `${rate(seconds)} frames a second: ${ratio(seconds).toFixed(1)}×`
  console.log(
    `         codex-acp ${rate(times.theirs)} frames a second; it wrote ${written.toLocaleString("en")} messages`,
  )
  const met = check(ratio(times.ours) >= GOAL, `spawnCodex ${versus(times.ours)} (goal: at least ${GOAL}×)`)
  console.log(`         with onFrame and onItem too, ${versus(times.listening)}`)
  return met
}

export async function peerBenchmark(): Promise<boolean> {
  ensureLiveInstalled()
  const met: Array<boolean> = []
  for (const plan of PLANS) met.push(await withFakeCodex(plan, race))
  return met.every(Boolean)
}
