import type { Subagent } from "@agent-rollcall/core"
import type { Delivery } from "../deliveries/kinds.ts"
import { search } from "../deliveries/search.ts"
import { playSteps } from "../play/play.ts"
import { quote } from "../play/print.ts"
import type { Step } from "../play/steps.ts"
import type { Case } from "./case.ts"
import { assertSame } from "./difference.ts"
import { pairsOf } from "./outcome.ts"

type Spent = { readonly inputTokens: number; readonly outputTokens: number }

const WITH_NO_GAP: ReadonlyArray<ReadonlyArray<Delivery>> = [
  ["late", "repeated"],
  ["late", "repeated", "cut"],
  ["interleaved"],
  ["interleaved", "cut"],
]

const inWords = ({ inputTokens, outputTokens }: Spent): string => `${inputTokens} in and ${outputTokens} out`

/** A check of every record that any event shows. */
function everyFigure({ adapter, subagents }: Case, isWrong: (shown: Subagent, spent: Spent) => boolean) {
  const truths = new Map(subagents.map(({ id, usage }) => [id, usage]))
  return (steps: ReadonlyArray<Step>): void => {
    for (const { subagent } of playSteps(adapter, steps).events) {
      const spent = truths.get(subagent.id)
      if (spent === undefined || !isWrong(subagent, spent)) continue
      const shown = `${inWords(subagent.usage)}${subagent.usage.complete ? " as complete" : ""}`
      throw new Error(`${quote(subagent.id)} shows ${shown}, and it spent ${inWords(spent)}.`)
    }
  }
}

export function usageIsNeverOverstated(given: Case): void {
  const check = everyFigure(
    given,
    ({ usage }, spent) => usage.inputTokens > spent.inputTokens || usage.outputTokens > spent.outputTokens,
  )
  search(given.adapter, given.steps, { ...given, mixes: [...WITH_NO_GAP, ["dropped"]], dropFrames: true }, check)
  check(given.steps)
}

export function usageIsExact(given: Case): void {
  for (const [{ usage: spent }, { id, usage }] of pairsOf(given)) {
    if (spent === undefined) continue
    const { inputTokens, outputTokens } = spent.exact === false ? usage : spent
    const { complete = usage.complete } = spent
    assertSame(`In the usage of ${quote(id)}`, usage, { ...usage, inputTokens, outputTokens, complete })
  }
  // What is expected is the spend of all runs, so it says nothing exact of an earlier one.
  const lastRuns = new Map(pairsOf(given).map(([{ id, run }, actual]) => [id, run ?? actual.run]))
  const check = everyFigure(
    given,
    ({ id, run, usage }, spent) =>
      usage.complete && run >= (lastRuns.get(id) ?? 1) && inWords(usage) !== inWords(spent),
  )
  check(given.steps)
  search(given.adapter, given.steps, { ...given, mixes: WITH_NO_GAP }, check)
}
