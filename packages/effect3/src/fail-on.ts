import * as Effect from "effect/Effect"

/** Makes the defects of one class failures, for plain code that throws it. */
export const failOn =
  <Expected>(expected: abstract new (...args: never) => Expected) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Expected, R> =>
    Effect.catchAllDefect(effect, (error) => (error instanceof expected ? Effect.fail(error) : Effect.die(error)))
