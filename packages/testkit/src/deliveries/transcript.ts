import { printStep } from "../play/print.ts"
import type { Step } from "../play/steps.ts"

const LONGEST_SHOWN_WHOLE = 12

/** Shows the frames that are out of place. In a long delivery, each stretch between them takes one line. */
export function printDelivery(delivered: ReadonlyArray<Step>, recorded: ReadonlyArray<Step>): string {
  const positions = new Map(recorded.map((step, position) => [step, position]))
  const seen = new Set<Step>()
  const stretches: Array<{ readonly steps: Array<Step>; readonly isRepeat: boolean }> = []
  let previous = NaN
  for (const step of delivered) {
    const isRepeat = seen.has(step)
    const position = positions.get(step) ?? NaN
    const last = stretches.at(-1)
    if (last?.isRepeat === false && !isRepeat && position === previous + 1) last.steps.push(step)
    else stretches.push({ steps: [step], isRepeat })
    seen.add(step)
    previous = position
  }
  const lines = stretches.flatMap(({ steps, isRepeat }) =>
    steps.length > 2 && delivered.length > LONGEST_SHOWN_WHOLE
      ? [`      lines ${steps[0]?.line} to ${steps.at(-1)?.line}, as recorded`]
      : steps.map((step) => printStep(step, isRepeat ? "again " : "")),
  )
  return [...lines, "      the connection ends"].join("\n")
}
