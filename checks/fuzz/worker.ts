// Runs the cases, in a process of its own so that a hang can be seen from outside.

import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import type { Message, Plan } from "./campaign.ts"
import { faultOf } from "./check.ts"
import { type Input, writeInput } from "./input.ts"
import { minimise } from "./minimise.ts"
import { mutateInput } from "./mutate/input.ts"
import { randomFor } from "./random.ts"
import { samplesAt } from "./samples.ts"

const plan: Plan = JSON.parse(process.argv[2] ?? "")
const tell = (message: Message) => new Promise((sent) => process.send?.(message, undefined, undefined, sent))
const broken = new Set<string>()

/** Gives the path, which `npm run fuzz` takes as it is. */
function keep(input: Input): string {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-fault-"))
  const name = `${input.provider}-${basename(input.name, ".jsonl")}.jsonl`
  if (input.kind === "saved") writeInput(input, folder)
  else writeInput({ ...input, files: new Map([...input.files.values()].map((lines) => [name, lines])) }, folder)
  return input.kind === "saved" ? folder : join(folder, name)
}

async function run(label: string, input: Input, index: number): Promise<void> {
  const check = async (candidate: Input) => {
    await tell({ type: "working", label })
    return faultOf(candidate, randomFor(~plan.seed, index))
  }
  const fault = await check(input)
  await tell({ type: "checked", isFaulty: fault !== undefined })
  const kind = `${input.provider} ${input.kind}: ${fault?.promise}`
  if (fault === undefined || broken.has(kind)) return
  broken.add(kind)
  const least = await minimise(input, async (candidate) => (await check(candidate))?.promise === fault.promise)
  await tell({
    type: "fault",
    text: `${label}\n  ${((await check(least)) ?? fault).message}\n  Minimised: ${keep(least)}`,
  })
}

const samples = plan.paths.flatMap(samplesAt)
if (samples.length === 0) throw new Error(`There is no recording or saved session in ${plan.paths.join(" or ")}.`)
if (plan.from === 0) for (const [index, sample] of samples.entries()) await run(sample.name, sample, index)

// By turns, so that a provider with few recordings gets as many cases as one with many.
const groupOf = ({ provider, kind }: Input) => `${provider} ${kind}`
const groups = [...new Set(samples.map(groupOf))].map((group) => samples.filter((each) => groupOf(each) === group))
for (let index = plan.from; index < plan.from + plan.count; index++) {
  const random = randomFor(plan.seed, index)
  const sample = random.pick(groups[index % groups.length] ?? samples)
  await run(`--seed ${plan.seed} --from ${index} --count 1 (${sample.name})`, mutateInput(sample, random), index)
}
process.disconnect()
