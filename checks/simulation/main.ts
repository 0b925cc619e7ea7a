// `npm run simulate`: plays the schedules, and prints what was checked and what failed.

import { parseArgs } from "node:util"
import type { Batch, Failure } from "./batch.ts"
import { tellFailure } from "./failure.ts"
import { isProviderName, PROVIDER_NAMES } from "./providers/index.ts"
import { scheduleOf } from "./schedule.ts"
import { LIVE_PROVIDERS, storeScheduleOf } from "./store/schedule.ts"
import { addCounts, type Counts, formatCounts } from "./tally.ts"
import { runInWorkers } from "./workers.ts"

function wholeNumber(name: string, text: string, least: number): number {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text)
  throw new Error(`--${name} takes a whole number from ${least} to 999999999, not ${JSON.stringify(text)}.`)
}

function readArguments(): Batch {
  const { seed, count, provider, store } = parseArgs({
    options: {
      seed: { type: "string", default: "0" },
      count: { type: "string" },
      store: { type: "boolean", default: false },
      provider: { type: "string" },
    },
  }).values
  const names = store ? LIVE_PROVIDERS : PROVIDER_NAMES
  if (provider !== undefined && !(isProviderName(provider) && names.includes(provider))) {
    throw new Error(`--provider takes one of ${names.join(", ")}, not ${JSON.stringify(provider)}.`)
  }
  const schedules = wholeNumber("count", count ?? (store ? "20000" : "100000"), 1)
  return { seed: wholeNumber("seed", seed, 0), count: schedules, provider, store }
}

async function printFailures({ store }: Batch, failures: ReadonlyArray<Failure>): Promise<void> {
  const kinds = new Map<string, Array<number>>()
  for (const { seed, provider, promise } of failures) {
    const kind = `${provider}: ${promise}`
    kinds.set(kind, kinds.get(kind) ?? [])
    kinds.get(kind)?.push(seed)
  }
  const [first] = failures
  if (first !== undefined) {
    const schedule = (store ? storeScheduleOf : scheduleOf)(first.seed, first.provider)
    console.log(`${await tellFailure(schedule, first.promise)}\n`)
  }
  for (const [kind, seeds] of [...kinds].sort())
    console.log(`${seeds.length} × ${kind} (seeds ${seeds.slice(0, 4).join(", ")})`)
}

async function main(): Promise<void> {
  const batch = readArguments()
  const began = performance.now()
  const outcomes = await runInWorkers(batch)
  const seconds = (performance.now() - began) / 1000
  const counts: Record<string, Counts> = {}
  for (const provider of PROVIDER_NAMES) {
    for (const { [provider]: more } of outcomes.map((outcome) => outcome.counts)) {
      if (more !== undefined) addCounts((counts[provider] ??= {}), more)
    }
  }
  const failures = outcomes.flatMap((outcome) => outcome.failures)
  if (failures.length === 0) console.log(formatCounts(counts))
  await printFailures(batch, failures)
  console.log(
    `\n${batch.count} schedules from seed ${batch.seed}, in ${seconds.toFixed(0)} s: ${failures.length} failed.`,
  )
  if (failures.length > 0) process.exitCode = 1
}

await main().catch((error) => {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 2
})
// A schedule that is played again to tell its failure is cut short, and may leave its hosts' timers behind.
process.stdout.write("", () => process.exit())
