// What a host app feels: the longest that one call, or one turn of the library's own work, holds the event loop.

import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { check } from "./support/check.ts"
import { measure, median, pathOf } from "./support/measure.ts"

const CHILDREN = 10_000
const ROUNDS = 3
const GOAL_MS = 50

interface Scene {
  readonly store: "none" | "file" | "lent"
  readonly ending: "end" | "late" | "failure" | "stop" | "unanswered"
  /** What each of its figures is of. */
  readonly figures: Readonly<Record<string, string>>
}

const SCENES: ReadonlyArray<Scene> = [
  {
    store: "none",
    ending: "end",
    figures: { push: "a push about one child", end: "connection.end, which ends them all" },
  },
  { store: "none", ending: "late", figures: { late: "a push that registers the parent of them all" } },
  { store: "none", ending: "failure", figures: { failure: "a push of the root's failure, which stops them all" } },
  { store: "none", ending: "stop", figures: { stop: "the call of Stop", after: "a later turn of that Stop" } },
  { store: "none", ending: "unanswered", figures: { after: "a turn of a Stop that nobody answers" } },
  {
    store: "file",
    ending: "end",
    figures: { growing: "a commit to a SQLite file, as they work", after: "the same, once all have ended at once" },
  },
  {
    store: "lent",
    ending: "end",
    figures: { growing: "a commit on a lent connection, as they work", after: "the same, once all have ended at once" },
  },
]

async function play({ store, ending }: Scene, isDeep: boolean): Promise<Record<string, number>> {
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  try {
    const scene = { children: CHILDREN, isDeep, store, ending, file: join(folder, "store.db") }
    return JSON.parse((await measure([pathOf("checks/bench/support/blocked.mjs"), JSON.stringify(scene)])).stdout)
  } finally {
    await rm(folder, { recursive: true })
  }
}

export async function blockingBenchmark(): Promise<boolean> {
  const tree = `${CHILDREN.toLocaleString("en")} children, with a subscriber, prices and a guard`
  console.log(`  ${tree}; the longest block of a fresh process, medians of ${ROUNDS}`)
  const met: Array<boolean> = []
  for (const scene of SCENES) {
    const flat: Array<Record<string, number>> = []
    const deep: Array<Record<string, number>> = []
    for (let round = 0; round < ROUNDS; round++) {
      flat.push(await play(scene, false))
      deep.push(await play(scene, true))
    }
    for (const [name, what] of Object.entries(scene.figures)) {
      const [flatMs = NaN, deepMs = NaN] = [flat, deep].map((runs) => median(runs.map((run) => run[name] ?? NaN)))
      const times = `${flatMs.toFixed(0)} ms flat, ${deepMs.toFixed(0)} ms in one chain`
      met.push(check(Math.max(flatMs, deepMs) <= GOAL_MS, `${what}: ${times} (goal: at most ${GOAL_MS})`))
    }
  }
  return met.every(Boolean)
}
