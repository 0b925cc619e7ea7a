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
  if (steps.some(({ faults }) => faults.length > 0))
    yield { ...schedule, steps: steps.map((step) => ({ ...step, faults: [] })) }
  for (let index = steps.length - 6; index >= 0; index -= 6) yield { ...schedule, steps: steps.toSpliced(index, 6) }
  for (let index = steps.length - 1; index >= 0; index--) yield withStep(index)
  for (let index = steps.length - 2; index >= 0; index--) yield { ...schedule, steps: steps.toSpliced(index, 2) }
  for (const [index, step] of steps.entries()) {
    if (step.faults.length > 1) yield withStep(index, { ...step, faults: [] })
    for (const fault of step.faults)
      yield withStep(index, { ...step, faults: step.faults.filter((one) => one !== fault) })
  }
}

/** After a success it goes on from the same place, since those before it have just been tried. */
async function shrink(given: AnySchedule, promise: string): Promise<AnySchedule> {
  let schedule = given
  for (let place = 0, candidate; (candidate = [...simpler(schedule)][place]);) {
    if ((await simulate(candidate)) === promise) schedule = candidate
    else place++
  }
  return schedule === given ? schedule : shrink(schedule, promise)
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
