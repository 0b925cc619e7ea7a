// npm run mutate -- [PART_OF_A_NAME] [--no-simulator]

import { availableParallelism } from "node:os"
import { parseArgs } from "node:util"
import { apply, type Mutation } from "./mutation.ts"
import { mutations } from "./mutations.ts"
import { firstFailure, SIMULATOR, TESTS } from "./suites.ts"

const { values, positionals } = parseArgs({ allowPositionals: true, options: { "no-simulator": { type: "boolean" } } })
const withSimulator = !values["no-simulator"]
const chosen = mutations.filter(({ name }) => name.includes(positionals.join(" ")))
const survivors: Array<Mutation> = []
let caughtBySimulator = 0

async function attempt(mutation: Mutation): Promise<void> {
  const test = await firstFailure(TESTS, mutation)
  const lines = [mutation.name, `  tests:     ${test ?? "SURVIVED"}`]
  if (test === null) survivors.push(mutation)
  if (withSimulator) {
    const schedule = await firstFailure(SIMULATOR, mutation)
    if (schedule !== null) caughtBySimulator++
    lines.push(`  simulator: ${schedule ?? "not caught"}`)
  }
  console.log(lines.join("\n"))
}

try {
  if (chosen.length === 0) throw new Error(`No mutation has "${positionals.join(" ")}" in its name.`)
  for (const mutation of chosen) apply(mutation)
  const baseline = await Promise.all([firstFailure(TESTS), withSimulator ? firstFailure(SIMULATOR) : null])
  const failure = baseline.find((test) => test !== null)
  if (failure !== undefined) throw new Error(`This test fails with no mutation: ${failure}`)

  const queue = chosen.values()
  const work = async () => {
    for (const mutation of queue) await attempt(mutation)
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work))

  console.log(`\nThe tests caught ${chosen.length - survivors.length} of ${chosen.length} mutations.`)
  if (withSimulator) console.log(`The simulator's quick share alone caught ${caughtBySimulator}.`)
  if (survivors.length > 0) throw new Error(`No test catches:\n${survivors.map(({ name }) => `  ${name}`).join("\n")}`)
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exit(1)
}
