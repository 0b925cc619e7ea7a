// The promises about the order of events, and about other orders of the same frames.

import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import type { Delivery } from "../deliveries/kinds.ts"
import { search } from "../deliveries/search.ts"
import { type Played, playSteps } from "../play/play.ts"
import { assertSame, quote } from "../play/print.ts"
import type { PlayStep } from "../play/steps.ts"
import type { Case } from "./case.ts"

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
  const outcomeOf = ({ subagents }: Played) => Object.fromEntries(subagents.map((one) => [one.id, view(one)]))
  const recorded = outcomeOf(given.played)
  search(adapter, given.steps, { ...given, mixes: HARMLESS }, (steps) =>
    assertSame("In this order", outcomeOf(playSteps(adapter, steps)), recorded),
  )
}

export function repeatsAreSilent({ adapter, steps, played }: Case): void {
  const doubled = steps.flatMap((step) => (step.kind === "inbound" ? [step, step] : [step]))
  const { events, items } = playSteps(adapter, doubled)
  assertSame("With every frame twice", { events, items }, { events: played.events, items: played.items })
}

export function restoreChangesNothing(given: Case): void {
  const { adapter, steps, played, seed } = given
  assertSame("With a restore after every frame", playSteps(adapter, steps, { restoring: true }), played)
  search(adapter, steps, { seed, runs: 1, mixes: [["late", "repeated"]] }, (delivered) =>
    // A snapshot holds no items, so those of a thread that still waits for its registration are lost.
    assertSame(
      "With a restore after every frame",
      { ...playSteps(adapter, delivered, { restoring: true }), items: [] },
      { ...playSteps(adapter, delivered), items: [] },
    ),
  )
}
