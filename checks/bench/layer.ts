import assert from "node:assert/strict"
import { type Frames, runApp, type Way } from "./live/app.ts"
import { describe, withFakeCodex, withoutDeltas } from "./live/fake-codex.ts"
import { withInputFile } from "./support/input-file.ts"
import { judge, median } from "./support/measure.ts"
import { repeatParallel } from "./support/repeated.ts"
import { streaming } from "./support/workload.ts"

const GOAL = 1.5
const ROUNDS = 5
const PLANS = [streaming(1_000_000), withoutDeltas(2_000_000)]
const RECORDED = [
  { lines: 1_000_000, deltaShare: 0.85 },
  { lines: 400_000, deltaShare: 0 },
]

interface Contest {
  readonly way: Way
  readonly effect: string
  readonly plain: string
}

const OF_PROCESS: Contest = { way: "process", effect: "layerProcess", plain: "spawnCodex" }
const OF_FILE: ReadonlyArray<Contest> = [
  { way: "batches", effect: "layerFrames on a Stream of chunks", plain: "push" },
  { way: "lines", effect: "layerFrames on readline", plain: "push" },
]

async function race(name: string, frames: Frames, contests: ReadonlyArray<Contest>): Promise<boolean> {
  console.log(`  ${name}; whole processes, medians of ${ROUNDS}`)
  const met: Array<boolean> = []
  for (const { way, ...names } of contests) {
    const times = { plain: Array<number>(), effect: Array<number>() }
    for (let round = 0; round < ROUNDS; round++) {
      const plain = await runApp("plain", way, frames)
      const effect = await runApp("effect", way, frames)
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
  for (const plan of PLANS)
    met.push(await withFakeCodex(plan, (fake) => race(describe(fake), fake, [OF_PROCESS, ...OF_FILE])))
  for (const { lines, deltaShare } of RECORDED) {
    const { children, chunks, checkAnswer: check } = repeatParallel(lines, deltaShare)
    const name = `a real recording: ${lines.toLocaleString("en")} lines, ${100 * deltaShare}% deltas, ${children.toLocaleString("en")} children`
    met.push(await withInputFile(chunks(), (file) => race(name, { file, children, check }, OF_FILE)))
  }
  return met.every(Boolean)
}
