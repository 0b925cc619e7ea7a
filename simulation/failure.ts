// Makes a failing schedule short, and tells it.

import type { Schedule, Step } from "./schedule.ts"
import { type AnySchedule, simulate } from "./simulate.ts"

const LONGEST_LINE = 400

function* simpler<Given extends Schedule<string>>(schedule: Given): Generator<Given> {
  const { steps } = schedule
  const withStep = (index: number, ...others: Array<Step<string>>) => ({
    ...schedule,
    steps: steps.toSpliced(index, 1, ...others),
  })
  if (schedule.connections > 1) yield { ...schedule, connections: 1 }
  if (schedule.roots > 1) yield { ...schedule, roots: 1 }
  for (let index = steps.length - 1; index >= 0; index--) yield withStep(index)
  for (let index = steps.length - 2; index >= 0; index--) yield { ...schedule, steps: steps.toSpliced(index, 2) }
  for (const [index, step] of steps.entries()) {
    if (step.faults.length > 1) yield withStep(index, { ...step, faults: [] })
    for (const fault of step.faults)
      yield withStep(index, { ...step, faults: step.faults.filter((one) => one !== fault) })
  }
}

async function shrink(schedule: AnySchedule, promise: string): Promise<AnySchedule> {
  for (const candidate of simpler(schedule))
    if ((await simulate(candidate)) === promise) return shrink(candidate, promise)
  return schedule
}

/** The shortest schedule found that breaks the same promise, with its frames (`<-`, `->`) and events. */
export async function tellFailure(schedule: AnySchedule, promise: string): Promise<string> {
  const { seed, provider } = schedule
  const lines: Array<string> = []
  await simulate(await shrink(schedule, promise), {}, lines)
  const last = lines.length - 1
  return [
    `Broken: ${promise}`,
    `To see it again: npm run simulate --${"settings" in schedule ? " --store" : ""} --seed ${seed} --count 1 --provider ${provider}`,
    ...lines.map((line, index) =>
      line.replaceAll(/01a2ab86-0000-7000-8000-0*/g, "#").slice(0, index < last ? LONGEST_LINE : undefined),
    ),
  ].join("\n")
}
