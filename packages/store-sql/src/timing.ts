// The store keeps real time whatever clock the app uses, since other hosts do. And Effect's timers hold the process.

import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"

const LONGEST_TIMER = 2 ** 31 - 1

const timer = (ms: number, holdsProcess: boolean): Effect.Effect<void> =>
  Effect.async((resume) => {
    const handle = setTimeout(() => resume(Effect.void), Math.min(ms, LONGEST_TIMER))
    if (!holdsProcess) handle.unref()
    return Effect.sync(() => clearTimeout(handle))
  })

/** Waits, and keeps the process alive. */
export const pause = (ms: number): Effect.Effect<void> => timer(ms, true)

/** Waits, and lets the process exit. */
export const idle = (ms: number): Effect.Effect<void> => timer(ms, false)

/** Lets timers and sockets have their turn. */
export const nextTurn: Effect.Effect<void> = Effect.async((resume) => void setImmediate(() => resume(Effect.void)))

/** For work that sleeps in Effect's way, which a `TestClock` would stall. */
export const inRealTime = Effect.withClock(Clock.make())

/** Rejects with the error itself, which `Effect.runPromise` would wrap. */
export async function run<A, E>(effect: Effect.Effect<A, E>, signal?: AbortSignal): Promise<A> {
  const exit = await Effect.runPromiseExit(effect, { signal })
  if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  return exit.value
}

const SLICES = 10

/**
 * Gives up on `work` after `ms`, without waiting for it to wind down. The time is counted in slices, so that a spell in
 * which the process itself stood still is not held against the database.
 */
export function within<A, E, B, F>(
  ms: number,
  work: Effect.Effect<A, E>,
  orElse: Effect.Effect<B, F>,
): Effect.Effect<A | B, E | F> {
  const deadline = Effect.andThen(Effect.repeatN(pause(ms / SLICES), SLICES - 1), orElse)
  return Effect.raceFirst(Effect.interruptible(Effect.disconnect(work)), Effect.interruptible(deadline))
}
