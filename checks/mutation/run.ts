// npm run mutate -- [PART OF A NAME] [--no-simulator]

import { parseArgs } from "node:util"
import { apply, type Mutation } from "./mutation.ts"
import { mutations } from "./mutations.ts"
import { openSuite, SIMULATOR, TESTS } from "./suites.ts"

/** A mutation may make a loop endless, and no timeout of a test ends that. */
const WATCHDOG_MS = 150_000

const { values, positionals } = parseArgs({ allowPositionals: true, options: { "no-simulator": { type: "boolean" } } })
const chosen = mutations.filter(({ name }) => name.includes(positionals.join(" ")))

function fail(message: string): never {
  console.error(message)
  process.exit(1)
}

if (chosen.length === 0) fail(`No mutation has "${positionals.join(" ")}" in its name.`)
for (const mutation of chosen) apply(mutation)

const tests = await openSuite(TESTS)
const simulator = values["no-simulator"] ? undefined : await openSuite(SIMULATOR)

async function failuresWith(mutation?: Mutation) {
  const watchdog = setTimeout(() => fail(`The tests hang with ${mutation?.name ?? "no mutation"}.`), WATCHDOG_MS)
  return Promise.all([tests(mutation), simulator?.(mutation) ?? null]).finally(() => clearTimeout(watchdog))
}

async function checkBaseline(): Promise<void> {
  for (const failure of await failuresWith()) if (failure !== null) fail(`With no mutation, this fails: ${failure}`)
}

await checkBaseline()
const survivors: Array<string> = []
let caughtBySimulator = 0
for (const mutation of chosen) {
  const [test, schedule] = await failuresWith(mutation)
  console.log(`${mutation.name}\n  tests:     ${test ?? "SURVIVED"}`)
  if (simulator) console.log(`  simulator: ${schedule ?? "not caught"}`)
  if (test === null) survivors.push(mutation.name)
  if (schedule !== null) caughtBySimulator++
}
// Again, lest a mutation that stayed loaded was what failed the later ones.
await checkBaseline()

console.log(`\nThe tests caught ${chosen.length - survivors.length} of ${chosen.length} mutations.`)
if (simulator) console.log(`The simulator's quick share alone caught ${caughtBySimulator}.`)
if (survivors.length > 0) fail(`No test catches:\n  ${survivors.join("\n  ")}`)
process.exit(0)
