import assert from "node:assert/strict"
import type { Subagent } from "@agent-rollcall/core"
import { check } from "./support/check.ts"
import { claudeWorkload } from "./support/claude-workload.ts"
import { codexWorkload } from "./support/codex-workload.ts"
import { embed } from "./support/embed.ts"
import { withInputFile } from "./support/input-file.ts"
import { judge, median } from "./support/measure.ts"
import { checkAnswer, generate, type Plan, type Workload } from "./support/workload.ts"

const FEW = { children: 10_000, rounds: 3 }
const MANY = { children: 100_000, rounds: 1 }
const DEPTHS = { flat: 1, "10,000 deep": 10_000 }
const GOALS = { time: 12, bytes: 2300 }

/** A byte for each character of the texts that its record shows. Ids do not count as text. */
const textBytes = ({ name, nickname, role, model, prompt, activity, result, error }: Subagent): number =>
  [name, nickname, role, model, prompt, activity, result, error].join("").length

async function run(workload: Workload, plan: Plan, file: string) {
  const { seconds, retainedBytes, diagnostics, subagents } = await embed({ file })
  assert.deepEqual(diagnostics, {})
  checkAnswer(workload, plan, subagents)
  const text = subagents.reduce((sum, subagent) => sum + textBytes(subagent), 0)
  return { seconds, bytes: Math.round((retainedBytes - text) / plan.children) }
}

async function medians(workload: Workload, { children, rounds }: typeof FEW, depth: number) {
  const plan = { children, depth, steps: 1, hasDeltas: false }
  const runs: Array<{ seconds: number; bytes: number }> = []
  await withInputFile(generate(workload, plan), async (file) => {
    for (let round = 0; round < rounds; round++) runs.push(await run(workload, plan, file))
  })
  return { seconds: median(runs.map(({ seconds }) => seconds)), bytes: median(runs.map(({ bytes }) => bytes)) }
}

export async function scaleBenchmark(): Promise<boolean> {
  console.log(`  100,000 children against the median of ${FEW.rounds} runs with 10,000, all at work at once`)
  const met: Array<boolean> = []
  for (const workload of [codexWorkload, claudeWorkload]) {
    for (const [shape, depth] of Object.entries(DEPTHS)) {
      const name = `${workload.provider}, ${shape}`
      const few = await medians(workload, FEW, depth)
      const many = await medians(workload, MANY, depth)
      const times = `${many.seconds.toFixed(2)} s against ${few.seconds.toFixed(2)} s`
      const kept = `${many.bytes} bytes a child besides its text (goal: at most ${GOALS.bytes}); ${few.bytes} among 10,000`
      met.push(
        judge(`${name}: ${times}`, many.seconds / few.seconds, GOALS.time),
        check(many.bytes <= GOALS.bytes, `${name}: ${kept}`),
      )
    }
  }
  return met.every(Boolean)
}
