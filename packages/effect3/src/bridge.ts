// Between plain code and Effect: what is thrown as failures, and listeners as Streams.

import * as Chunk from "effect/Chunk"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Rollcall, SubagentEvent, Unsubscribe, View } from "@agent-rollcall/core"

/** Makes the defects of one class failures, for plain code that throws it. */
export const failOn =
  <Expected>(expected: abstract new (...args: never) => Expected) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Expected, R> =>
    Effect.catchAllDefect(effect, (error) => (error instanceof expected ? Effect.fail(error) : Effect.die(error)))

/** The reader fell further behind than `limits.bufferedEvents`. */
export class Lagged extends Data.TaggedError("Lagged")<{ readonly message: string }> {}

/** What `changes` gives: a view to start from, an event, or the notice that a root was forgotten. */
export type Change =
  | ({ readonly type: "view"; readonly missedEvents: boolean } & View)
  | SubagentEvent
  | { readonly type: "forgotten"; readonly rootId: string }

/** A reader that lags never slows the frames: it gets all that fitted into the buffer, and then fails. */
export function fromListener<A>(
  limit: number,
  listen: (emit: (value: A) => void) => Unsubscribe,
): Stream.Stream<A, Lagged> {
  return Stream.unwrapScoped(
    Effect.gen(function* () {
      const ready = yield* Effect.makeLatch()
      let buffer: Array<A> = []
      let hasLagged = false
      const emit = (value: A): void => {
        hasLagged ||= buffer.length >= limit
        if (!hasLagged) buffer.push(value)
        ready.unsafeOpen()
      }
      yield* Effect.acquireRelease(
        Effect.sync(() => listen(emit)),
        (unsubscribe) => Effect.sync(unsubscribe),
      )
      const take = Effect.suspend(() => {
        const taken = buffer
        buffer = []
        if (!hasLagged) ready.unsafeClose()
        return hasLagged && taken.length === 0
          ? new Lagged({ message: `The reader fell more than ${limit} values behind, and missed some.` })
          : Effect.succeed(Chunk.unsafeFromArray(taken))
      })
      return Stream.repeatEffectChunk(ready.whenOpen(take))
    }),
  )
}

export function changesOf(rollcall: Rollcall, rootId: string | undefined): Stream.Stream<Change> {
  const from = (missedEvents: boolean) =>
    fromListener<Change>(rollcall.limits.bufferedEvents, (emit) =>
      rollcall.subscribe(emit, {
        rootId,
        onView: (view) => emit({ type: "view", missedEvents, ...view }),
        onForgotten: (id) => emit({ type: "forgotten", rootId: id }),
      }),
    ).pipe(Stream.catchTag("Lagged", () => Stream.empty))
  return Stream.concat(from(false), Stream.forever(from(true)))
}
