// An Effect as a child's work.

import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Inspectable from "effect/Inspectable"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import type { Spend, Work, WorkContext } from "@agent-rollcall/delegation"

/** The child whose work is running. */
export class CurrentChild extends Context.Tag("agent-rollcall/CurrentChild")<CurrentChild, WorkContext>() {}

/** What the work needs from its caller. Its `Scope` is its own, and closes before the child ends. */
export type WorkRequirements<R> = Exclude<Exclude<R, Scope.Scope>, CurrentChild>

/**
 * Commits what a model call spent. If the call fails or is interrupted, the child's usage is incomplete. Once the
 * budget is spent, the call is not made, and the work is interrupted.
 */
export const modelCall = <A, E, R>(
  call: Effect.Effect<A, E, R>,
  spentOf: (answer: A) => Spend,
): Effect.Effect<A, E, R | CurrentChild> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      const child = yield* CurrentChild
      const begun = yield* Effect.sync(child.beginCall).pipe(
        Effect.catchAllDefect((defect) => (child.signal.aborted ? Effect.interrupt : Effect.die(defect))),
      )
      const answer = yield* restore(call)
      begun.commit(spentOf(answer))
      return answer
    }),
  )

function errorOf(cause: Cause.Cause<unknown>): Error {
  const error = Cause.squash(cause)
  if (error instanceof Error && error.message !== "") return error
  // A tagged error often has fields and no message.
  return new Error(Inspectable.toStringUnknown(error instanceof Error && !("_tag" in error) ? error.name : error, 0))
}

/** `cancel` ends a child whose work interrupted itself. */
export const workOf =
  <A, E, R>(
    effect: Effect.Effect<A, E, R>,
    runtime: Runtime.Runtime<WorkRequirements<R>>,
    cancel: (id: string, reason: string) => unknown,
  ): Work<A> =>
  async (context) => {
    const { id, signal } = context
    const provided = effect.pipe(Effect.scoped, Effect.provideService(CurrentChild, context), Effect.interruptible)
    const exit = await Runtime.runPromiseExit(runtime, provided, { signal })
    if (Exit.isSuccess(exit)) return exit.value
    if (Cause.isInterruptedOnly(exit.cause) && !signal.aborted) cancel(id, "Its work was interrupted.")
    throw errorOf(exit.cause)
  }
