// Looks for a delivery under which a check fails, makes it small, and shows it.

import type { Adapter } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import * as fc from "effect/FastCheck"
import { readOwnSteps } from "../play/meanings.ts"
import { type Played, playSteps } from "../play/play.ts"
import { printableLines, printStep, printTree } from "../play/print.ts"
import type { PlayStep, RecordingSource, RecordingStep } from "../play/steps.ts"
import { type Delivery, resolveSeeded, type Seeded } from "./kinds.ts"
import { ordersOf, rolesOf } from "./orders.ts"

const LONGEST_SHOWN_WHOLE = 12

/** Shows the frames that are out of place. In a long delivery, each stretch between them takes one line. */
function printDelivery(delivered: ReadonlyArray<PlayStep>, recorded: ReadonlyArray<PlayStep>): string {
  const positions = new Map(recorded.map((step, position) => [step, position]))
  const seen = new Set<PlayStep>()
  const stretches: Array<{ readonly steps: Array<PlayStep>; readonly isRepeat: boolean }> = []
  let previous = NaN
  for (const step of delivered) {
    const isRepeat = seen.has(step)
    const position = positions.get(step) ?? NaN
    const last = stretches.at(-1)
    if (last?.isRepeat === false && !isRepeat && position === previous + 1) last.steps.push(step)
    else stretches.push({ steps: [step], isRepeat })
    seen.add(step)
    previous = position
  }
  const lines = stretches.flatMap(({ steps, isRepeat }) =>
    steps.length > 2 && delivered.length > LONGEST_SHOWN_WHOLE
      ? [`      lines ${steps[0]?.line} to ${steps.at(-1)?.line}, as recorded`]
      : steps.map((step) => printStep(step, isRepeat ? "again " : "")),
  )
  return [...lines, "      the connection ends"].join("\n")
}

type Steps = ReadonlyArray<PlayStep>

/** A check failed under some delivery. The message has the seed and the shrunk transcript. */
export class DeliveryFailed extends Error {
  readonly _tag = "DeliveryFailed"
  override readonly name = "DeliveryFailed"
  readonly seed: number
  /** The shrunk delivery, whole. */
  readonly steps: ReadonlyArray<RecordingStep>

  constructor(message: string, seed: number, steps: ReadonlyArray<RecordingStep>, cause: unknown) {
    super(message, { cause })
    this.seed = seed
    this.steps = steps
  }
}

interface Search extends Seeded {
  /** Each run takes one of these, and applies its deliveries in turn. */
  readonly mixes: ReadonlyArray<ReadonlyArray<Delivery>>
  /** The check holds for any part of a recording, so shrinking may leave frames out. */
  readonly dropFrames?: boolean | undefined
}

/** Takes out ever shorter stretches, for as long as what is left still fails. */
function thin(steps: Steps, mayGo: (index: number, steps: Steps) => boolean, fails: (steps: Steps) => boolean): Steps {
  let kept = steps
  for (let size = Math.ceil(steps.length / 2); size >= 1; size = Math.floor(size / 2)) {
    for (let end = kept.length; end > 0; end -= size) {
      const rest = kept.filter((_, index, all) => index < end - size || index >= end || !mayGo(index, all))
      if (rest.length < kept.length && fails(rest)) kept = rest
    }
  }
  return kept
}

const isRepeat = (index: number, steps: Steps): boolean => steps.findIndex((step) => step === steps[index]) < index

/** Throws `DeliveryFailed` if `check` throws for some delivery. */
export function search(adapter: Adapter, recorded: Steps, options: Search, check: (steps: Steps) => void): void {
  const { seed, runs } = resolveSeeded(options)
  const roles = rolesOf(adapter, recorded)
  const deliveries = fc
    .oneof(...options.mixes.map((mix) => ordersOf(roles, mix).map((order) => ({ mix, order }))))
    .map(({ mix, order }) => ({ mix, steps: order.flatMap((position) => recorded[position] ?? []) }))

  let cause: unknown
  function fails(steps: Steps): boolean {
    try {
      check(steps)
      return false
    } catch (error) {
      cause = error
      return true
    }
  }

  const property = fc.property(deliveries, ({ steps }) => !fails(steps))
  const details = fc.check(property, { seed, numRuns: runs, unbiased: true })
  if (details.counterexample === null) return
  const [found] = details.counterexample
  const steps = thin(found.steps, options.dropFrames ? () => true : isRepeat, fails)
  fails(steps)
  const message = [
    printableLines(messageOf(cause)),
    `Seed ${seed}, run ${details.numRuns} of ${runs} (${found.mix.join(", ")}), shrunk to:`,
    printDelivery(steps, recorded),
    printTree(playSteps(adapter, steps).subagents),
  ]
  throw new DeliveryFailed(message.join("\n\n"), seed, steps, cause)
}

/** The options of `checkDeliveries`. */
export interface DeliveryOptions extends Seeded {
  /** Applied in turn. The default is `late` and `repeated`, under which the outcome does not change. */
  readonly deliveries?: ReadonlyArray<Delivery> | undefined
  /** The check holds for any part of a recording, so shrinking may leave frames out. */
  readonly dropFrames?: boolean | undefined
}

/** One delivery of a recording, and what came of it. */
export interface Delivered extends Played {
  /** In the order of their delivery, to feed to an app's own code. */
  readonly steps: ReadonlyArray<RecordingStep>
}

/** Plays a recording as it is, to the end of its connection. */
export function play(adapter: Adapter, recording: RecordingSource): Delivered {
  const steps = readOwnSteps(adapter, recording)
  return { ...playSteps(adapter, steps), steps }
}

/** Plays seeded deliveries of a recording, and gives each to `check`. If that throws, so does this: `DeliveryFailed`. */
export function checkDeliveries(
  adapter: Adapter,
  recording: RecordingSource,
  check: (delivered: Delivered) => void,
  { deliveries = ["late", "repeated"], ...options }: DeliveryOptions = {},
): void {
  let isAsync = false
  search(adapter, readOwnSteps(adapter, recording), { ...options, mixes: [deliveries] }, (steps) => {
    const returned: unknown = isAsync || check({ ...playSteps(adapter, steps), steps })
    if (!(returned instanceof Promise)) return
    isAsync = true
    returned.catch(() => {})
  })
  if (isAsync) throw new TypeError("checkDeliveries takes a synchronous check, and this one returned a promise.")
}
