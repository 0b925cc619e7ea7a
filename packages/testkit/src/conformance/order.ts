// The promises about the order of events, and about other orders of the same frames.

import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import type { Wants } from "@agent-rollcall/core/adapter"
import { isDeepStrictEqual } from "node:util"
import type { Delivery } from "../deliveries/kinds.ts"
import { search } from "../deliveries/search.ts"
import { type Played, playSteps } from "../play/play.ts"
import { assertSame, quote } from "../play/print.ts"
import type { PlayStep } from "../play/steps.ts"
import type { Case } from "./case.ts"
import { givesDollars, givesWhatIsWanted, playForPanel, WANTS_ALL } from "./panel.ts"

/** Folds the events of ended connections as a client would, and lists each break of the order that they promise. */
export function orderFaults(events: ReadonlyArray<SubagentEvent>): Array<string> {
  const latest = new Map<string, Subagent>()
  const faults: Array<string> = []
  for (const [index, { seq, type, subagent }] of events.entries()) {
    const fault = (text: string) => faults.push(`Event ${seq}, ${type} ${quote(subagent.id)}, ${text}.`)
    const before = latest.get(subagent.id)
    const wasOpen = before !== undefined && isOpen(before.status)
    if (seq <= (events[index - 1]?.seq ?? 0)) fault("has a seq that does not rise")
    if (type === "started" ? wasOpen : type === "ended" ? !wasOpen : before === undefined) fault("is out of turn")
    if (isOpen(subagent.status) !== (type === "updated" ? wasOpen : type === "started")) fault(`is ${subagent.status}`)
    if (subagent.parentId !== null && !latest.has(subagent.parentId)) fault("comes before its parent")
    if (JSON.stringify(before) === JSON.stringify(subagent)) fault("changes nothing")
    latest.set(subagent.id, subagent)
  }
  for (const [id, { status }] of latest) if (isOpen(status)) faults.push(`${quote(id)} never ends.`)
  return faults
}

type Mixes = ReadonlyArray<ReadonlyArray<Delivery>>

const HARMLESS: Mixes = [["late"], ["repeated"], ["late", "repeated"]]
const ANY: Mixes = [["late", "repeated", "cut"], ["interleaved", "cut"], ["dropped"], ["shuffled"]]

export function eventsKeepTheirOrder(given: Case): void {
  function check(steps: ReadonlyArray<PlayStep>): void {
    const faults = orderFaults(playSteps(given.adapter, steps).events)
    if (faults.length > 0) throw new Error(faults.join("\n"))
  }
  check(given.steps)
  search(given.adapter, given.steps, { ...given, mixes: ANY, dropFrames: true }, check)
}

export function orderChangesNothing(given: Case): void {
  const { adapter, mayVary = [] } = given
  const view = ({ status, run, parentId, result, usage: { incompleteReason, ...usage } }: Subagent) => ({
    status,
    run,
    parentId,
    result: mayVary.includes("result") || result,
    usage: mayVary.includes("usage") || usage,
  })
  const outcomeOf = ({ subagents, tasks }: Played) => ({
    ...Object.fromEntries(subagents.map((one) => [one.id, view(one)])),
    ...Object.fromEntries(tasks.map(({ id, status }) => [id, { status }])),
  })
  const recorded = outcomeOf(given.played)
  search(adapter, given.steps, { ...given, mixes: HARMLESS }, (steps) =>
    assertSame("In this order", outcomeOf(playSteps(adapter, steps)), recorded),
  )
}

/** The time of last activity moves in steps, which a repeat or a restore may shift. So it, and its events, are left out. */
function withoutActivity<Log extends Played>(played: Log) {
  const timeless = ({ lastActivityAt, ...rest }: Subagent) => rest
  const latest = new Map<string, object>()
  let skipped = 0
  const events = played.events.flatMap((event) => {
    const subagent = timeless(event.subagent)
    const isNews = !isDeepStrictEqual(latest.get(subagent.id), subagent)
    latest.set(subagent.id, subagent)
    if (!isNews) skipped++
    return isNews ? { ...event, seq: event.seq - skipped, subagent } : []
  })
  return { ...played, events, subagents: played.subagents.map(timeless) }
}

export function repeatsAreSilent(given: Case): void {
  const { adapter, steps } = given
  const doubled = steps.flatMap((step) => (step.kind === "inbound" ? [step, step] : [step]))
  const hasDollars = givesDollars(given)
  function newsIn(delivered: ReadonlyArray<PlayStep>, wants: Wants) {
    const { events, items, transcript, taskNews, roots } = withoutActivity(playForPanel(adapter, delivered, wants))
    return { events, items, transcript, tasks: taskNews, spending: hasDollars && roots.map(({ tree }) => tree) }
  }
  const unasked = { thoughts: false, deltas: false }
  for (const wants of givesWhatIsWanted(given) ? [unasked, WANTS_ALL] : [unasked]) {
    assertSame("With every frame twice", newsIn(doubled, wants), newsIn(steps, wants))
  }
}

export function restoreChangesNothing(given: Case): void {
  const { adapter, steps, played, seed } = given
  const when = "With a restore after every frame"
  const playedAs = (delivered: ReadonlyArray<PlayStep>, restoring: boolean) =>
    withoutActivity(playSteps(adapter, delivered, { restoring }))
  assertSame(when, playedAs(steps, true), withoutActivity(played))
  if (givesWhatIsWanted(given)) {
    const heardIf = (restoring: boolean) => {
      const { transcript, deltas } = playForPanel(adapter, steps, WANTS_ALL, restoring)
      return { transcript, deltas }
    }
    assertSame(when, heardIf(true), heardIf(false))
  }
  search(adapter, steps, { seed, runs: 1, mixes: [["late", "repeated"]] }, (delivered) =>
    // A snapshot holds no items, so those of a thread that still waits for its registration are lost.
    assertSame(when, { ...playedAs(delivered, true), items: [] }, { ...playedAs(delivered, false), items: [] }),
  )
}
