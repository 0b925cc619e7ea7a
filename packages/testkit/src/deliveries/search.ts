// Looks for a delivery under which a check fails, and makes it small.

import type { Adapter } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import * as fc from "effect/FastCheck"
import { playSteps } from "../play/play.ts"
import { printableLines, printTree } from "../play/print.ts"
import type { RecordingStep, Step } from "../play/steps.ts"
import { type Delivery, resolveSeeded, type Seeded } from "./kinds.ts"
import { ordersOf } from "./orders.ts"
import { rolesOf } from "./roles.ts"
import { printDelivery } from "./transcript.ts"

type Steps = ReadonlyArray<Step>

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

export interface Search extends Seeded {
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
