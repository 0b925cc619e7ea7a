// Why one child's usage is only a lower bound, and the line of the input that made it so.

import { type IncompleteReason, isOpen, type Subagent, type Trace } from "@agent-rollcall/core"

/** What the explanation points at, and what happened there. */
interface Finding<Step> {
  readonly step: Step
  readonly words: string
}

/** By the gap that a signal opened, and then by the signal. */
const OPENED_BY: Partial<Record<IncompleteReason, Partial<Record<string, string>>>> = {
  partly_reported: {
    output: "The model worked here, and no final figure for that work came afterwards.",
    call: "The figure of this model call is provisional, or is missing.",
    total: "This running total does not follow from the one before, so it may leave out a call.",
    tally: "The count that was made here leaves out some calls, or has provisional figures.",
    gap: "It spent something here that the provider gives no figure for.",
    run: "A run began here, and no figure covers it.",
  },
  call_abandoned: {
    output: "A model call failed here, and was tried again.",
    gap: "A model call failed or was dropped here.",
    tally: "The count that was made here lacks a call that failed or was cut short.",
  },
  inherited_estimated: { total: "This first total includes what its parent had spent." },
}

/** The first of the steps at the end of the list that all pass the test. */
const startOfLast = <Step>(steps: ReadonlyArray<Step>, passes: (step: Step) => boolean): Step | undefined =>
  steps[steps.findLastIndex((step) => !passes(step)) + 1]

/** Undefined where no line is to blame, as for a child that is still at work. */
export function findUsageGap<Step extends { readonly trace: Trace }>(
  { usage, status, inferred, run }: Subagent,
  steps: ReadonlyArray<Step>,
): Finding<Step> | undefined {
  const reason = usage.incompleteReason
  if (reason === null || reason === "still_open") return undefined
  const at = (step: Step | undefined, words: string) => step && { step, words }
  const end = startOfLast(steps, ({ trace }) => trace.run === run && trace.status === status)

  if (inferred) {
    const last = steps.findLast(({ trace }) => trace.line !== null && trace.signal !== "register")
    return at(last, "This is the last that was heard of it. It reported no end, so it may have spent more.")
  }
  if (reason === "call_abandoned" && status !== "completed") {
    return at(end, `It ended here as ${status}, so its last model call may have no figure.`)
  }
  const unsplit = usage.unsplitTokens ? steps.findLast(({ trace }) => trace.signal === "unsplit") : undefined
  if (unsplit) return at(unsplit, "The provider gave only a sum here, with input and output not told apart.")
  if (reason === "not_reported") return at(end, "It ended here, and no line gave a figure for it.")

  const start = startOfLast(steps, ({ trace }) => trace.usageGap === reason)
  if (start === undefined) return undefined
  const index = steps.indexOf(start)
  const before = steps[index - 1]?.trace
  if (before !== undefined && before.run < start.trace.run && reason !== "partly_reported") {
    const how = isOpen(before.status) ? "had not reported its end" : `had ended as ${before.status}`
    return at(start, `A new run began here, and the one before ${how}.`)
  }
  // Work is without a figure for a moment in any run, so a sign that none will come says more.
  const mayPass = reason === "partly_reported" && ["output", "run"].includes(start.trace.signal)
  const step = (mayPass && steps.slice(index).find(({ trace }) => trace.signal === "gap")) || start
  return at(step, OPENED_BY[reason]?.[step.trace.signal] ?? "It has been one since this line.")
}
