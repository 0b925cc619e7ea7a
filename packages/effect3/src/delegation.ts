// The children that the app starts, whose work is an Effect.

import { type Subagent, UnknownId } from "@agent-rollcall/core"
import type * as Plain from "@agent-rollcall/delegation"
import { createDelegation, SpawnRefused, type Spend, type Work, type WorkContext } from "@agent-rollcall/delegation"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Inspectable from "effect/Inspectable"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import { failOn } from "./bridge.ts"
import { Subagents } from "./subagents.ts"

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
const workOf =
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

/** A `SpawnSpec` whose work is an Effect. */
export interface EffectSpawnSpec<A = string, E = never, R = never> extends Omit<Plain.SpawnSpec<A>, "work"> {
  /** A failure or a defect fails the child. A cancel interrupts it, and the child ends after its finalizers. */
  readonly work?: Effect.Effect<A, E, R> | undefined
}

/** The Effect face of a `Child`. */
export interface ChildService<A> {
  readonly id: string
  /** Its last end. Interrupting this leaves the child at work. */
  readonly ended: Effect.Effect<Awaited<Plain.Child<A>["ended"]>>
  readonly cancel: (reason?: string) => Effect.Effect<Subagent>
}

/** The Effect face of a plain `Delegation`, whose methods say what each of these does. */
export interface DelegationService {
  /** The same children through the plain API, as the tools take it. */
  readonly plain: Plain.Delegation
  readonly setBudget: (rootId: string, budget: Plain.Budget, reserve?: Plain.Budget) => Effect.Effect<void>
  readonly remaining: (id: string) => Effect.Effect<Plain.Budget>
  /** The child outlives the fiber that spawns it. */
  readonly spawn: <A = string, E = never, R = never>(
    spec: EffectSpawnSpec<A, E, R>,
  ) => Effect.Effect<ChildService<A>, SpawnRefused, WorkRequirements<R>>
  readonly cancel: (id: string, reason?: string) => Effect.Effect<Subagent, UnknownId>
  /** A child's work that waits, here or on `ended`, gives up its slot meanwhile. */
  readonly wait: (
    ids: ReadonlyArray<string>,
    options?: { readonly timeoutMs?: number | undefined },
  ) => Effect.Effect<ReadonlyArray<Subagent>, UnknownId>
}

function serviceOf(plain: Plain.Delegation): DelegationService {
  const wait: DelegationService["wait"] = (ids, options) =>
    Effect.flatMap(Effect.serviceOption(CurrentChild), (waiter) =>
      Effect.promise((signal) => plain.wait(ids, { ...options, waiterId: Option.getOrUndefined(waiter)?.id, signal })),
    ).pipe(failOn(UnknownId))

  const childService = <A>({ id, ended, cancel }: Plain.Child<A>): ChildService<A> => ({
    id,
    // A child that has been forgotten has ended, so there is nothing to wait for.
    ended: Effect.zipRight(
      Effect.ignore(wait([id])),
      Effect.promise(() => ended),
    ),
    cancel: (reason) => Effect.promise(() => cancel(reason)),
  })

  return {
    plain,
    setBudget: (rootId, budget, reserve) => Effect.sync(() => plain.setBudget(rootId, budget, reserve)),
    remaining: (id) => Effect.sync(() => plain.remaining(id)),
    spawn: <A, E, R>({ work, ...spec }: EffectSpawnSpec<A, E, R>) =>
      Effect.map(Effect.runtime<WorkRequirements<R>>(), (runtime) =>
        childService(plain.spawn({ ...spec, work: work && workOf(work, runtime, plain.cancel) })),
      ).pipe(failOn(SpawnRefused)),
    cancel: (id, reason) => Effect.promise(() => plain.cancel(id, reason)).pipe(failOn(UnknownId)),
    wait,
  }
}

/** The children that the app starts, in the tree of `Subagents`. Closing the scope cancels and awaits them all. */
export class Delegation extends Context.Tag("agent-rollcall/Delegation")<Delegation, DelegationService>() {
  /** Takes the options from an Effect, so that runners can use a provider's service, which then closes last. */
  static readonly layerEffect = <E, R>(
    options: Effect.Effect<Plain.DelegationOptions, E, R>,
  ): Layer.Layer<Delegation, E, Subagents | R> =>
    Layer.scoped(
      Delegation,
      Effect.gen(function* () {
        const [{ plain: rollcall }, given] = [yield* Subagents, yield* options]
        const plain = yield* Effect.acquireRelease(
          Effect.sync(() => createDelegation(rollcall, given)),
          (delegation) => Effect.promise(delegation.close),
        )
        return serviceOf(plain)
      }),
    )

  static readonly layerWith = (options: Plain.DelegationOptions): Layer.Layer<Delegation, never, Subagents> =>
    Delegation.layerEffect(Effect.succeed(options))

  static readonly layer: Layer.Layer<Delegation, never, Subagents> = Delegation.layerWith({})
}
