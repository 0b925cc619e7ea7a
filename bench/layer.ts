import assert from "node:assert/strict"
import { runApp, type Way } from "./live/app.ts"
import { describe, type FakeCodex, withFakeCodex, withoutDeltas } from "./live/fake-codex.ts"
import { judge, median } from "./support/measure.ts"
import { streaming } from "./support/workload.ts"

const GOAL = 1.5
const ROUNDS = 3
const PLANS = [streaming(1_000_000), withoutDeltas(2_000_000)]

const CONTESTS: ReadonlyArray<{ way: Way; effect: string; plain: string }> = [
  { way: "process", effect: "layerProcess", plain: "spawnCodex" },
  { way: "batches", effect: "layerFrames, a chunk a read,", plain: "push" },
  { way: "lines", effect: "layerFrames, from readline,", plain: "push" },
]

async function race(fake: FakeCodex): Promise<boolean> {
  console.log(`  ${describe(fake)}; whole processes, medians of ${ROUNDS} runs`)
  const met: Array<boolean> = []
  for (const { way, ...names } of CONTESTS) {
    const times = { plain: Array<number>(), effect: Array<number>() }
    for (let round = 0; round < ROUNDS; round++) {
      const plain = await runApp("plain", way, fake)
      const effect = await runApp("effect", way, fake)
      assert.equal(effect.events, plain.events)
      times.plain.push(plain.seconds)
      times.effect.push(effect.seconds)
    }
    const [plain, effect] = [median(times.plain), median(times.effect)]
    const figures = `${names.effect} ${effect.toFixed(2)} s, ${names.plain} ${plain.toFixed(2)} s`
    met.push(judge(figures, effect / plain, GOAL))
  }
  return met.every(Boolean)
}

export async function layerBenchmark(): Promise<boolean> {
  const met: Array<boolean> = []
  for (const plan of PLANS) met.push(await withFakeCodex(plan, race))
  return met.every(Boolean)
}
