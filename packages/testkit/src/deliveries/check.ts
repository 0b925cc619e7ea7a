import type { Adapter } from "@agent-rollcall/core"
import { readOwnSteps } from "../play/own-steps.ts"
import { type Played, playSteps } from "../play/play.ts"
import type { RecordingSource, RecordingStep } from "../play/steps.ts"
import type { Delivery, Seeded } from "./kinds.ts"
import { search } from "./search.ts"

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
