// Between plain code and Effect: what is thrown as failures, listeners as Streams, and Effect's clock as a plain one.

import type * as Plain from "@agent-rollcall/core"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Lagged } from "./errors.ts"

/** Makes some defects failures, for plain code that throws them. */
export const failIf =
  <Expected>(isExpected: (defect: unknown) => defect is Expected) =>
  <A, E, R>(self: Effect.Effect<A, E, R>): Effect.Effect<A, E | Expected, R> =>
    Effect.catchDefect(self, (defect) => (isExpected(defect) ? Effect.fail(defect) : Effect.die(defect)))

/** The same for the defects of one class. */
export const failOn = <Expected>(expected: abstract new (...args: never) => Expected) =>
  failIf((defect): defect is Expected => defect instanceof expected)

/** Begins to call `emit`, until its result is called. */
export type Listen<A> = (emit: (value: A) => void) => Plain.Unsubscribe

/**
 * Listens from now until the scope closes, and gives the Stream of what is heard. A reader that lags never slows the
 * frames: it gets all that fitted into the buffer, and then fails.
 */
export const buffered = <A>(
  capacity: number,
  listen: Listen<A>,
): Effect.Effect<Stream.Stream<A, Lagged>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const queue = yield* Queue.bounded<A, Lagged>(capacity)
    let hasLagged = false
    const emit = (value: A): void => {
      if (hasLagged || Queue.offerUnsafe(queue, value)) return
      hasLagged = true
      const message = `The reader fell more than ${capacity} values behind, and missed some.`
      Queue.failCauseUnsafe(queue, Cause.fail(new Lagged({ message })))
    }
    yield* Effect.acquireRelease(
      Effect.sync(() => listen(emit)),
      (unsubscribe) => Effect.sync(unsubscribe),
    )
    return Stream.fromQueue(queue)
  })

/** It listens as soon as the Stream runs, whereas `Stream.callback` in Effect 4.0 begins on a later tick. */
export const fromListener = <A>(capacity: number, listen: Listen<A>): Stream.Stream<A, Lagged> =>
  Stream.unwrap(buffered(capacity, listen))

/** Effect's own clock, so that `TestClock` drives every grace and deadline. */
export const plainClock: Effect.Effect<Plain.Clock> = Effect.gen(function* () {
  const clock = yield* Clock.Clock
  const runFork = Effect.runForkWith(yield* Effect.context())
  return {
    now: () => clock.currentTimeMillisUnsafe(),
    after(ms, callback) {
      // `TestClock` returns from an empty sleep at once, and a timer must not fire while it is being set.
      const fiber = runFork(Effect.map(ms > 0 ? Effect.sleep(ms) : Effect.yieldNow, () => callback()))
      return () => fiber.interruptUnsafe()
    },
  }
})
