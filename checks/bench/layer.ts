import assert from "node:assert/strict"
import { runApp, type Way } from "./live/app.ts"
import { describe, type FakeCodex, withFakeCodex, withoutDeltas } from "./live/fake-codex.ts"
import { judge, median } from "./support/measure.ts"
import { streaming } from "./support/workload.ts"

const GOAL = 1.5
const PLANS = [streaming(1_000_000), withoutDeltas(2_000_000)]

const CONTESTS: ReadonlyArray<{ way: Way; effect: string; plain: string; rounds: number }> = [
  { way: "process", effect: "layerProcess", plain: "spawnCodex", rounds: 3 },
  { way: "batches", effect: "layerFrames on a Stream of chunks", plain: "push", rounds: 1 },
  { way: "lines", effect: "layerFrames on readline", plain: "push", rounds: 1 },
]

async function race(fake: FakeCodex): Promise<boolean> {
  console.log(`  ${describe(fake)}; whole processes`)
  const met: Array<boolean> = []
  for (const { way, rounds, ...names } of CONTESTS) {
    const times = { plain: Array<number>(), effect: Array<number>() }
    for (let round = 0; round < rounds; round++) {
      const plain = await runApp("plain", way, fake)
      const effect = await runApp("effect", way, fake)
      assert.equal(effect.events, plain.events)
      times.plain.push(plain.seconds)
      times.effect.push(effect.seconds)
    }
    const [plain, effect] = [median(times.plain), median(times.effect)]
    const runs = rounds === 1 ? "one run" : `medians of ${rounds}`
    const figures = `${names.effect} ${effect.toFixed(2)} s, ${names.plain} ${plain.toFixed(2)} s, ${runs}`
    met.push(judge(figures, effect / plain, GOAL))
  }
  return met.every(Boolean)
}

export async function layerBenchmark(): Promise<boolean> {
  const met: Array<boolean> = []
  for (const plan of PLANS) met.push(await withFakeCodex(plan, race))
  return met.every(Boolean)
}
