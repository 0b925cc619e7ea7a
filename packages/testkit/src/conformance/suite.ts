import { messageOf } from "@agent-rollcall/core/adapter"
import { resolveSeeded } from "../deliveries/kinds.ts"
import { type Played, playSteps } from "../play/play.ts"
import { fileNameOf, readSteps } from "../play/steps.ts"
import { BrokenPromise, type Case, type ConformanceOptions, type PromiseName, PROMISES } from "./case.ts"
import { detectsItsWire, framesOf, garbageIsHarmless, textEqualsParsed } from "./input.ts"
import { eventsKeepTheirOrder, orderChangesNothing, repeatsAreSilent, restoreChangesNothing } from "./order.ts"
import {
  endedCarriesOutcome,
  endsForTheRightReason,
  framesHaveTheirOwner,
  listsEveryChild,
  readOwners,
  readsEveryFrame,
  rootIsNoChild,
  usageIsExact,
  usageIsNeverOverstated,
} from "./outcome.ts"
import { everyTaskEnds, wantsChangeNoRecord } from "./panel.ts"
import { foreignTo } from "./wires.ts"

const CHECKS: Record<PromiseName, (given: Case) => void> = {
  "detects-its-wire": detectsItsWire,
  "reads-every-frame": readsEveryFrame,
  "root-is-no-child": rootIsNoChild,
  "lists-every-child": listsEveryChild,
  "ends-for-the-right-reason": endsForTheRightReason,
  "ended-carries-outcome": endedCarriesOutcome,
  "frames-have-their-owner": framesHaveTheirOwner,
  "usage-is-never-overstated": usageIsNeverOverstated,
  "usage-is-exact": usageIsExact,
  "events-keep-their-order": eventsKeepTheirOrder,
  "order-changes-nothing": orderChangesNothing,
  "repeats-are-silent": repeatsAreSilent,
  "garbage-is-harmless": garbageIsHarmless,
  "text-equals-parsed": textEqualsParsed,
  "restore-changes-nothing": restoreChangesNothing,
  "wants-change-no-record": wantsChangeNoRecord,
  "every-task-ends": everyTaskEnds,
}

const isPromiseName = (name: string): name is PromiseName => Object.hasOwn(PROMISES, name)

/** One promise, over one recording. */
export interface ConformanceCheck {
  readonly name: string
  readonly promise: PromiseName
  /** Throws `BrokenPromise`. */
  readonly run: () => void
}

/** The suite as a list, for any test runner: `for (const { name, run } of conformance(…)) test(name, run)`. */
export function conformance<Frame = unknown>(options: ConformanceOptions<Frame>): Array<ConformanceCheck> {
  const { adapter, recordings, others = [] } = options
  if (typeof adapter?.open !== "function" || !(recordings?.length > 0)) {
    throw new TypeError("The suite needs an adapter and at least one recording: { adapter, recordings }.")
  }
  const seeded = resolveSeeded(options)
  const read = recordings.map((entry, index) => {
    const name = entry.name ?? fileNameOf(entry.recording) ?? `recording ${index + 1}`
    const { waive = {}, owners, subagents } = entry
    if (!owners || !Array.isArray(subagents)) throw new TypeError(`${name} needs its subagents and its owners.`)
    const vague = [...subagents, ...(entry.tasks ?? [])].find(({ status }) => status?.length === 0)
    if (vague !== undefined) throw new TypeError(`${name} gives no status for ${vague.id}.`)
    const stray = Object.keys(waive).find((promise) => !isPromiseName(promise))
    if (stray !== undefined) throw new TypeError(`${name} waives ${stray}, and there is no such promise.`)
    return { entry, name, waive, steps: readSteps(entry.recording) }
  })
  const foreign = [
    ...foreignTo(read.flatMap(({ steps }) => framesOf(steps))),
    ...others.flatMap((other) => {
      const wire = fileNameOf(other) ?? "another provider"
      return framesOf(readSteps(other)).map((frame) => ({ wire, frame }))
    }),
  ]
  return read.flatMap(({ entry, name, waive, steps }) => {
    const ownerOf = readOwners(entry.owners, steps)
    let played: Played | undefined

    function check(promise: PromiseName): void {
      try {
        played ??= playSteps(adapter, steps)
        CHECKS[promise]({ ...entry, ...seeded, adapter, steps, foreign, ownerOf, played })
      } catch (error) {
        throw new BrokenPromise(promise, `On ${name}, the ${adapter.name} adapter`, messageOf(error))
      }
    }

    return Object.keys(CHECKS)
      .filter(isPromiseName)
      .filter((promise) => !waive[promise])
      .map((promise) => ({ name: `${name}: ${promise}`, promise, run: () => check(promise) }))
  })
}

/** Runs the whole suite. Throws an `AggregateError` that has the first failure of each broken promise. */
export function assertConformance<Frame = unknown>(options: ConformanceOptions<Frame>): void {
  const broken = new Map<PromiseName, unknown>()
  for (const { promise, run } of conformance(options)) {
    try {
      if (!broken.has(promise)) run()
    } catch (error) {
      broken.set(promise, error)
    }
  }
  const errors = [...broken.values()]
  if (errors.length > 0) throw new AggregateError(errors, errors.map(messageOf).join("\n\n"))
}
