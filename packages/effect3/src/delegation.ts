// The Effect face.

import { type Subagent, UnknownId } from "@agent-rollcall/core"
import { Subagents } from "./index.ts"
import { failOn } from "./fail-on.ts"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Plain from "@agent-rollcall/delegation"
import { createDelegation, SpawnRefused } from "@agent-rollcall/delegation"
import { type WorkRequirements, CurrentChild, workOf } from "./delegation-work.ts"

export { CurrentChild, modelCall, type WorkRequirements } from "./delegation-work.ts"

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
