// Why one child has its status: each decision about it, with the line and the rule behind it.

import type { Rollcall, Trace } from "@agent-rollcall/core"
import { safeLine, STATUSES, WHY_A_LOWER_BOUND } from "@agent-rollcall/feed/internal/display"
import type { Style } from "../terminal/style.ts"
import { heading, lookUp, noMatch, renderOutcome } from "./child.ts"
import { findUsageGap } from "./explain-usage.ts"
import type { OutputView } from "./view.ts"

/**
 * Keeps entries for each thread that `query` may turn out to mean. A name or a part of an id is resolved only at the
 * end of the input, so that is every thread, unless one has exactly that id.
 */
function collectFor<A>(query: string) {
  const byThread = new Map<string, Array<A>>()

  /** The list to add to, or undefined for a thread that cannot be meant. */
  function listFor(id: string): Array<A> | undefined {
    const known = byThread.get(id)
    if (known || byThread.has(query)) return known
    if (id === query) byThread.clear()
    const list: Array<A> = []
    byThread.set(id, list)
    return list
  }

  return { byThread, listFor }
}

/** A decision, or the same decision many times in a row, as a stream of deltas gives. */
interface Step {
  readonly input: string
  readonly trace: Trace
  count: number
  lastLine: number | null
}

const sameDecision = (a: Trace, b: Trace) =>
  a.signal === b.signal &&
  a.rule === b.rule &&
  a.reason === b.reason &&
  a.status === b.status &&
  a.run === b.run &&
  a.visible === b.visible &&
  a.usageGap === b.usageGap

const placeOf = ({ input, trace }: Pick<Step, "input" | "trace">) =>
  safeLine(trace.line === null ? input : `${input}:${trace.line}`)

function* renderSteps(steps: ReadonlyArray<Step>, { paint }: Style): Generator<string> {
  const rows = steps.map(({ input, trace, count, lastLine }) => ({
    colour: STATUSES[trace.status].colour,
    place: placeOf({ input, trace }),
    signal: safeLine(trace.signal),
    state: `${trace.status}${trace.run > 1 ? `, run ${trace.run}` : ""}${trace.visible ? "" : " (hidden)"}`,
    rule: safeLine(`rule ${trace.rule}: ${trace.reason}`),
    repeats: count === 1 ? "" : ` (×${count}${lastLine === null ? "" : `, to line ${lastLine}`})`,
  }))
  const widest = (cell: "place" | "signal" | "state") => rows.reduce((most, row) => Math.max(most, row[cell].length), 0)
  const widths = { place: widest("place"), signal: widest("signal"), state: widest("state") }
  for (const { colour, place, signal, state, rule, repeats } of rows) {
    yield [
      paint("dim", place.padEnd(widths.place)),
      signal.padEnd(widths.signal),
      paint(colour, `→ ${state.padEnd(widths.state)}`),
      rule + paint("dim", repeats),
    ].join("  ")
  }
}

/** Every decision about one thread. It may be one that never registered: "why is it missing?" has an answer too. */
export function explainView(rollcall: Rollcall, query: string, style: Style): OutputView {
  const { byThread, listFor } = collectFor<Step>(query)
  let input = ""
  rollcall.onTrace((trace) => {
    const steps = listFor(trace.subagentId)
    const last = steps?.at(-1)
    if (last?.input === input && sameDecision(last.trace, trace)) {
      last.count++
      last.lastLine = trace.line
    } else steps?.push({ input, trace, count: 1, lastLine: trace.line })
  })

  return {
    onInput(label) {
      input = label
    },
    *finish() {
      const threads = Array.from(byThread.keys(), (id) => ({ id, name: null }))
      const found = byThread.has(query) ? { id: query } : (lookUp(query, rollcall.list()) ?? lookUp(query, threads))
      if (found === undefined) throw noMatch(query, rollcall.list(), "the input")
      const subagent = rollcall.get(found.id)
      yield subagent ? heading(subagent, style) : style.paint("bold", safeLine(found.id))
      yield ""
      const steps = byThread.get(found.id) ?? []
      yield* renderSteps(steps, style)
      yield ""
      if (subagent === undefined) return yield "Not a subagent: it is a root, or was never registered under one."
      yield* renderOutcome(subagent, style)
      const reason = subagent.usage.incompleteReason
      if (reason) yield style.paint("dim", `Its usage is a lower bound: ${WHY_A_LOWER_BOUND[reason]}.`)
      const gap = findUsageGap(subagent, steps)
      if (gap) yield `${style.paint("dim", placeOf(gap.step))}  ${gap.words}`
    },
  }
}
