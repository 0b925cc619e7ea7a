// `npm run simulate:undo -- [PART OF A NAME]`: undoes each fix in turn, and looks for a schedule that shows it.

import type { Batch } from "./batch.ts"
import { UNDONE, type UndoneFix } from "./store/undone.ts"
import { bundleWorker, inWorker } from "./workers.ts"

const MOST_SCHEDULES = 3000

const part = process.argv.slice(2).join(" ")
const chosen = UNDONE.filter(({ name }) => name.includes(part))
const whole = await bundleWorker()

/** A seed counts only if it passes with the fix in place. */
async function verdictOn(fix: UndoneFix): Promise<{ readonly isFound: boolean; readonly words: string }> {
  const batch: Batch = { seed: 0, count: MOST_SCHEDULES, store: true, until: fix.breaks }
  const { failures } = await inWorker(await bundleWorker(fix), batch)
  const found = failures.find(({ promise }) => promise === fix.breaks)
  if (found === undefined) return { isFound: false, words: `NOT FOUND in ${MOST_SCHEDULES} schedules: ${fix.breaks}` }
  const [anyway] = (await inWorker(whole, { seed: found.seed, count: 1, store: true })).failures
  if (anyway !== undefined) return { isFound: false, words: `SEED ${found.seed} FAILS ANYWAY: ${anyway.promise}` }
  return { isFound: true, words: `seed ${found.seed} breaks: ${found.promise}` }
}

let foundCount = 0
for (const fix of chosen) {
  const { isFound, words } = await verdictOn(fix)
  console.log(`${fix.name}\n  ${words}`)
  if (isFound) foundCount++
}
if (chosen.length === 0) console.error(`No undone fix has "${part}" in its name.`)
else console.log(`\nThe simulator found ${foundCount} of ${chosen.length} undone fixes.`)
if (foundCount === 0 || foundCount < chosen.length) process.exitCode = 1
