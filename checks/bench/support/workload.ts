import assert from "node:assert/strict"
import type { Subagent } from "@agent-rollcall/core"

const CHILDREN = 100

/** A step is one model call of one child: 34 deltas and 6 other frames, so 85% are deltas. */
const LINES_PER_STEP = 40
const DELTAS_PER_STEP = 34

/** What each step spends. */
export const STEP_TOKENS = { input: 1300, cached: 200, output: 53 }

/** Generates a provider's frames, with the fields and the key order of real recordings. */
export interface Workload {
  readonly provider: string
  readonly childId: (child: number) => string
  readonly opening: () => Array<string>
  /** `parent` is another child, or `ROOT`. */
  readonly spawn: (child: number, parent: number) => Array<string>
  /** The frames of a thread that works, and that nothing names as a child. */
  readonly stranger: (child: number) => Array<string>
  /** `step` counts from 1 for each child. `at` is in epoch milliseconds. */
  readonly step: (child: number, step: number, at: number, deltas: ReadonlyArray<string>) => Array<string>
  readonly finish: (child: number, at: number) => Array<string>
}

export const ROOT = -1
export const START = Date.UTC(2026, 0, 1)

const PIECES = ["The", " tests", " in", ' "core"', " pass", " —", " but", " the", " build", " is slow", ".\n"]
const pieces = Array.from({ length: DELTAS_PER_STEP }, (_, index) => PIECES[index % PIECES.length])

/** As JSON. Like a model's text, they have quotes, line breaks and characters outside ASCII. */
const DELTAS = pieces.map((piece) => JSON.stringify(piece))
export const MESSAGE = JSON.stringify(pieces.join(""))
export const TOOL_OUTPUT = JSON.stringify("src/index.ts:12:export const value = compute(input)\n".repeat(8))

export const resultOf = (child: number) => `Report from ${child}.`

export const uuid = (kind: number, count: number) =>
  `01a2ab86-${String(kind).padStart(4, "0")}-7173-9c70-${count.toString(16).padStart(12, "0")}`

/** All the children work at once. */
export interface Plan {
  readonly children: number
  /** How many each child takes. */
  readonly steps: number
  /** The children form chains of this length. */
  readonly depth: number
  readonly hasDeltas: boolean
}

/** 85% of its lines are deltas. */
export const streaming = (lines: number): Plan => ({
  children: CHILDREN,
  steps: lines / LINES_PER_STEP / CHILDREN,
  depth: 1,
  hasDeltas: true,
})

const parentOf = (child: number, { depth }: Plan) => (child % depth === 0 ? ROOT : child - 1)

/** Chunks of whole lines: those of each of `count` threads in turn. */
export function* inChunks(count: number, linesOf: (index: number) => Array<string>): Generator<string> {
  for (let first = 0; first < count; first += CHILDREN) {
    const lines = Array.from({ length: Math.min(CHILDREN, count - first) }, (_, index) => linesOf(first + index))
    yield `${lines.flat().join("\n")}\n`
  }
}

export function* generate(workload: Workload, plan: Plan): Generator<string> {
  const { children, steps } = plan
  const deltas = plan.hasDeltas ? DELTAS : []
  yield* inChunks(1, workload.opening)
  yield* inChunks(children, (child) => workload.spawn(child, parentOf(child, plan)))
  for (let step = 1; step <= steps; step++) {
    yield* inChunks(children, (child) => workload.step(child, step, START + step * 1000 + (child % 1000), deltas))
  }
  yield* inChunks(children, (index) => workload.finish(children - 1 - index, START + (steps + 1) * 1000))
}

/** Throws unless these are the subagents that `generate` tells of. */
export function checkAnswer(workload: Workload, plan: Plan, subagents: ReadonlyArray<Subagent>): void {
  assert.equal(subagents.length, plan.children)
  for (const [child, { id, parentId, status, result, usage }] of subagents.entries()) {
    const parent = parentOf(child, plan)
    assert.deepEqual(
      [id, parentId, status, result, usage.inputTokens],
      [
        workload.childId(child),
        parent === ROOT ? null : workload.childId(parent),
        "completed",
        resultOf(child),
        plan.steps * STEP_TOKENS.input,
      ],
    )
  }
}
