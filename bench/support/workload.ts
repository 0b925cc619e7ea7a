export const CHILDREN = 100

/** A step is one model call of one child: 34 deltas and 6 other frames, so 85% are deltas. */
export const LINES_PER_STEP = 40
export const DELTAS_PER_STEP = 34

/** What each step spends. */
export const STEP_TOKENS = { input: 1300, cached: 200, output: 53 }

/** Generates a provider's frames, with the fields and the key order of real recordings. */
export interface Workload {
  readonly provider: string
  readonly childId: (child: number) => string
  readonly opening: () => Array<string>
  readonly spawn: (child: number) => Array<string>
  /** `step` counts from 1 for each child. `at` is in epoch milliseconds. */
  readonly step: (child: number, step: number, at: number) => Array<string>
  readonly finish: (child: number, at: number) => Array<string>
}

export const START = Date.UTC(2026, 0, 1)

const PIECES = ["The", " tests", " in", ' "core"', " pass", " —", " but", " the", " build", " is slow", ".\n"]
const pieces = Array.from({ length: DELTAS_PER_STEP }, (_, index) => PIECES[index % PIECES.length])

/** As JSON. Like a model's text, they have quotes, line breaks and characters outside ASCII. */
export const DELTAS = pieces.map((piece) => JSON.stringify(piece))
export const MESSAGE = JSON.stringify(pieces.join(""))
export const TOOL_OUTPUT = JSON.stringify("src/index.ts:12:export const value = compute(input)\n".repeat(8))

export const resultOf = (child: number) => `Report from ${child}.`

export const uuid = (kind: number, count: number) =>
  `01a2ab86-${String(kind).padStart(4, "0")}-7173-9c70-${count.toString(16).padStart(12, "0")}`

/** Chunks of whole lines. All the children work at once, and take `steps` steps each. */
export function* generate(workload: Workload, steps: number): Generator<string> {
  const children = Array.from({ length: CHILDREN }, (_, child) => child)
  const chunk = (lines: Array<string>) => `${lines.join("\n")}\n`
  yield chunk([...workload.opening(), ...children.flatMap(workload.spawn)])
  for (let step = 1; step <= steps; step++) {
    yield chunk(children.flatMap((child) => workload.step(child, step, START + step * 1000 + child)))
  }
  yield chunk(children.flatMap((child) => workload.finish(child, START + (steps + 1) * 1000)))
}
