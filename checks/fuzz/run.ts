// npm run fuzz -- [PATH...] [--seed N] [--count N] [--from N]

import { parseArgs } from "node:util"
import { runCampaign } from "./campaign.ts"
import { FOUND, RECORDINGS } from "./folders.ts"

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: "string", default: "1" },
    count: { type: "string", default: "5000" },
    from: { type: "string", default: "0" },
  },
})

function wholeNumber(name: keyof typeof values): number {
  if (/^\d{1,9}$/.test(values[name])) return Number(values[name])
  console.error(`--${name} takes a whole number, not ${JSON.stringify(values[name])}.`)
  process.exit(2)
}

const corpus = process.env.ROLLCALL_CORPUS
const paths = positionals.length > 0 ? positionals : [RECORDINGS, FOUND, ...(corpus ? [corpus] : [])]
const plan = { paths, seed: wholeNumber("seed"), from: wholeNumber("from"), count: wholeNumber("count") }
const { inputs, faultyInputs, faults } = await runCampaign(plan, { onFault: (text) => console.log(`${text}\n`) })
console.log(`Seed ${plan.seed}: ${faultyInputs} of ${inputs} inputs failed, in ${faults.length} ways.`)
process.exitCode = faults.length === 0 ? 0 : 1
