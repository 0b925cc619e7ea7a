import assert from "node:assert/strict"
import { defaultLimits } from "@agent-rollcall/core"
import { claudeWorkload } from "./support/claude-workload.ts"
import { codexWorkload } from "./support/codex-workload.ts"
import { embed, type Embedded } from "./support/embed.ts"
import { judge } from "./support/measure.ts"
import { checkAnswer, generate, inChunks, streaming, type Workload } from "./support/workload.ts"

/** Keeping a tenth of a byte for each frame, or three bytes for each thread, misses it. */
const GOAL = 1.1

/** Through a pipe, since ten million lines would take 3 GB of disk. */
async function frames(workload: Workload, lines: number): Promise<Embedded> {
  const plan = streaming(lines)
  const run = await embed(generate(workload, plan))
  assert.deepEqual(run.diagnostics, {})
  checkAnswer(workload, plan, run.subagents)
  return run
}

async function strangers(workload: Workload, threads: number): Promise<Embedded> {
  function* chunks() {
    yield* inChunks(1, workload.opening)
    yield* inChunks(threads, workload.stranger)
  }
  const run = await embed(chunks())
  assert.deepEqual(run.diagnostics, { pending_dropped: threads - defaultLimits.pendingThreads })
  assert.deepEqual(run.subagents, [])
  return run
}

const CASES = [
  { what: "lines for 100 children", count: 1_000_000, run: frames },
  { what: "threads that never register", count: 100_000, run: strangers },
]

const mib = ({ retainedBytes }: Embedded) => (retainedBytes / 2 ** 20).toFixed(1)

export async function memoryBenchmark(): Promise<boolean> {
  const met: Array<boolean> = []
  for (const workload of [codexWorkload, claudeWorkload]) {
    for (const { what, count, run } of CASES) {
      const small = await run(workload, count)
      const large = await run(workload, count * 10)
      const name = `${workload.provider}, ${count.toLocaleString("en")} ${what}, then ten times as many`
      const peaks = `peak ${small.peakMiB.toFixed(0)} and ${large.peakMiB.toFixed(0)} MiB`
      const figures = `${name}: ${peaks}, retained ${mib(small)} and ${mib(large)} MiB`
      met.push(judge(figures, large.retainedBytes / small.retainedBytes, GOAL))
    }
  }
  return met.every(Boolean)
}
