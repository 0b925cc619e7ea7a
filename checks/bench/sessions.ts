import assert from "node:assert/strict"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Subagent } from "@agent-rollcall/core"
import { judge, measure, median, pathOf } from "./support/measure.ts"
import { CHILDREN_PER_SESSION, claudeTemplate, codexTemplate, writeHome } from "./support/saved-home.ts"

const SESSIONS = 2000
const ROUNDS = 3
const MEMORY_MB = 300
// Start-up is a larger share of the small run, so a linear reader stays under 10.
const GOALS = { time: 1.25, memory: 1, growth: 12 }

/** Half of the sessions are each provider's. */
function writeHomes(folder: string, sessions: number): number {
  const sizes = [codexTemplate, claudeTemplate].map((each) =>
    writeHome(each, join(folder, each.provider), sessions / 2),
  )
  return sizes.reduce((sum, size) => sum + size)
}

/** Measures `replay --json`, and throws unless every child is there and completed. */
async function replay(folder: string, sessions: number) {
  const homes = [join(folder, "codex"), join(folder, "claude")]
  const measurement = await measure([pathOf("dist/bin/rollcall.js"), "replay", "--json", ...homes])
  const { subagents }: { subagents: Array<Subagent> } = JSON.parse(measurement.stdout)
  assert.equal(subagents.filter(({ status }) => status === "completed").length, sessions * CHILDREN_PER_SESSION)
  return measurement
}

export async function sessionsBenchmark(): Promise<boolean> {
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  try {
    const [whole, tenth] = [join(folder, "whole"), join(folder, "tenth")]
    const gigabytes = writeHomes(whole, SESSIONS) / 1e9
    writeHomes(tenth, SESSIONS / 10)
    console.log(`  ${SESSIONS} sessions, ${gigabytes.toFixed(2)} GB; medians of ${ROUNDS} runs`)
    const rounds = []
    for (let round = 0; round < ROUNDS; round++) {
      const loop = await measure([pathOf("checks/bench/support/baseline-folder.mjs"), whole])
      rounds.push({ loop, large: await replay(whole, SESSIONS), small: await replay(tenth, SESSIONS / 10) })
    }
    const loop = median(rounds.map((round) => round.loop.seconds))
    const large = median(rounds.map((round) => round.large.seconds))
    const small = median(rounds.map((round) => round.small.seconds))
    const peak = (Math.max(...rounds.map((round) => round.large.peakMiB)) * 2 ** 20) / 1e6
    return [
      judge(`time: replay ${large.toFixed(2)} s, parse loop ${loop.toFixed(2)} s`, large / loop, GOALS.time),
      judge(`peak memory: ${peak.toFixed(0)} MB of ${MEMORY_MB}`, peak / MEMORY_MB, GOALS.memory),
      judge(`against a tenth of it, in ${small.toFixed(2)} s`, large / small, GOALS.growth),
    ].every(Boolean)
  } finally {
    await rm(folder, { recursive: true })
  }
}
