import assert from "node:assert/strict"
import { stat } from "node:fs/promises"
import type { Subagent } from "@agent-rollcall/core"
import { claudeWorkload } from "./support/claude-workload.ts"
import { codexWorkload } from "./support/codex-workload.ts"
import { withInputFile } from "./support/input-file.ts"
import { judge, measure, median, pathOf } from "./support/measure.ts"
import { repeatParallel, repeatRecordings } from "./support/repeated.ts"
import { checkAnswer, generate, streaming } from "./support/workload.ts"

const LINES = 1_000_000
const WORKLOADS = [codexWorkload, claudeWorkload]

interface Contest {
  readonly name: string
  readonly lines: number
  readonly goal: number
  readonly rounds: number
  /** Throws if the answer is wrong. */
  readonly check: (subagents: ReadonlyArray<Subagent>) => void
}

/** `replay --json` and a loop that only parses take turns on one file. */
async function race(file: string, { name, lines, goal, rounds, check }: Contest): Promise<boolean> {
  const loops: Array<number> = []
  const replays: Array<number> = []
  for (let round = 0; round < rounds; round++) {
    const loop = await measure([pathOf("checks/bench/support/baseline.mjs"), file])
    assert.ok(Number(loop.stdout) >= lines)
    loops.push(loop.seconds)
    const replay = await measure([pathOf("dist/bin/rollcall.js"), "replay", "--json", file])
    check(JSON.parse(replay.stdout).subagents)
    replays.push(replay.seconds)
  }
  const size = `${((await stat(file)).size / 1e6).toFixed(0)} MB`
  const figures = `replay ${median(replays).toFixed(2)} s, parse loop ${median(loops).toFixed(2)} s on ${size}`
  return judge(`${name}: ${figures}, medians of ${rounds}`, median(replays) / median(loops), goal)
}

export async function replayBenchmark(): Promise<boolean> {
  const plan = streaming(LINES)
  console.log(`  ${LINES.toLocaleString("en")} lines, 85% deltas, ${plan.children} children`)
  const met: Array<boolean> = []
  for (const workload of WORKLOADS) {
    const check = (subagents: ReadonlyArray<Subagent>) => checkAnswer(workload, plan, subagents)
    const contest = { name: workload.provider, lines: LINES, goal: 1, rounds: 5, check }
    met.push(await withInputFile(generate(workload, plan), (file) => race(file, contest)))
  }
  return met.every(Boolean)
}

export async function parallelBenchmark(): Promise<boolean> {
  console.log("  The recording codex/v2-parallel, repeated under fresh ids")
  const met: Array<boolean> = []
  for (const { lines, deltaShare, goal } of [
    { lines: LINES, deltaShare: 0.85, goal: 1 },
    { lines: 400_000, deltaShare: 0, goal: 1.5 },
  ]) {
    const { children, chunks, checkAnswer: check } = repeatParallel(lines, deltaShare)
    const name = `${lines.toLocaleString("en")} lines, ${100 * deltaShare}% deltas, ${children.toLocaleString("en")} children`
    met.push(await withInputFile(chunks(), (file) => race(file, { name, lines, goal, rounds: 5, check })))
  }
  return met.every(Boolean)
}

export async function recordingsBenchmark(): Promise<boolean> {
  console.log(`  ${LINES.toLocaleString("en")} lines of real recordings, with no deltas`)
  const met: Array<boolean> = []
  for (const { provider } of WORKLOADS) {
    const { recordings, children, chunks, checkAnswer: check } = repeatRecordings(provider, LINES)
    const name = `${provider}, ${recordings} recordings, ${children.toLocaleString("en")} children`
    met.push(await withInputFile(chunks(), (file) => race(file, { name, lines: LINES, goal: 2, rounds: 3, check })))
  }
  return met.every(Boolean)
}
