import assert from "node:assert/strict"
import { mkdtemp, rm, stat, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Subagent } from "@agent-rollcall/core"
import { claudeWorkload } from "./support/claude-workload.ts"
import { codexWorkload } from "./support/codex-workload.ts"
import { judge, measure, median, pathOf } from "./support/measure.ts"
import { CHILDREN, generate, LINES_PER_STEP, resultOf, STEP_TOKENS, type Workload } from "./support/workload.ts"

const LINES = 1_000_000
const STEPS = LINES / LINES_PER_STEP / CHILDREN
const ROUNDS = 5
// Peak memory moves by a tenth or so with the timing of garbage collection. Keeping 3 bytes a frame misses the goal.
const GOALS = { time: 1.25, memory: 1.25 }

/** Measures `replay --json`, and throws unless its answer is right. */
async function replay(workload: Workload, steps: number, file?: string) {
  const args = [pathOf("dist/bin/rollcall.js"), "replay", "--json", file ?? "-"]
  const measurement = await measure(args, file === undefined ? generate(workload, steps) : [])
  const { subagents }: { subagents: Array<Subagent> } = JSON.parse(measurement.stdout)
  assert.deepEqual(
    subagents.map(({ id, status, result, usage }) => [id, status, result, usage.inputTokens]),
    Array.from({ length: CHILDREN }, (_, child) => [
      workload.childId(child),
      "completed",
      resultOf(child),
      steps * STEP_TOKENS.input,
    ]),
  )
  return measurement
}

async function compareTime(workload: Workload, file: string): Promise<boolean> {
  await writeFile(file, generate(workload, STEPS))
  const loops: Array<number> = []
  const replays: Array<number> = []
  for (let round = 0; round < ROUNDS; round++) {
    const loop = await measure([pathOf("bench/support/baseline.mjs"), file])
    assert.ok(Number(loop.stdout) >= LINES)
    loops.push(loop.seconds)
    replays.push((await replay(workload, STEPS, file)).seconds)
  }
  const size = `${((await stat(file)).size / 1e6).toFixed(0)} MB`
  const figures = `replay ${median(replays).toFixed(2)} s, parse loop ${median(loops).toFixed(2)} s on ${size}`
  return judge(`${workload.provider} time: ${figures}`, median(replays) / median(loops), GOALS.time)
}

/** Through stdin, since ten million lines would take 3 GB of disk. */
async function compareMemory(workload: Workload): Promise<boolean> {
  const small = (await replay(workload, STEPS)).peakMiB
  const large = (await replay(workload, STEPS * 10)).peakMiB
  const figures = `${small.toFixed(0)} MiB, and ${large.toFixed(0)} MiB with ten times the frames`
  return judge(`${workload.provider} peak memory: ${figures}`, large / small, GOALS.memory)
}

export async function replayBenchmark(): Promise<boolean> {
  console.log(`  ${LINES.toLocaleString("en")} lines, 85% deltas, ${CHILDREN} children; medians of ${ROUNDS} runs`)
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  try {
    const met: Array<boolean> = []
    for (const workload of [codexWorkload, claudeWorkload]) {
      met.push(await compareTime(workload, join(folder, "frames.jsonl")), await compareMemory(workload))
    }
    return met.every(Boolean)
  } finally {
    await rm(folder, { recursive: true })
  }
}
