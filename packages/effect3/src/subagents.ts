import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import {
  type Adapter,
  type AttachOptions,
  type Clock,
  type Connection,
  createRollcall,
  type Diagnostic,
  type Filter,
  InvalidSnapshot,
  type ItemEvent,
  type Rollcall,
  type RollcallOptions,
  type Snapshot,
  type StopOptions,
  StopRefused,
  type StopResult,
  type Subagent,
  type SubagentEvent,
  type Turn,
  UnknownId,
  type Usage,
} from "@agent-rollcall/core"
import { type Change, changesOf, failOn, fromListener, type Lagged } from "./bridge.ts"

/** The Effect face of a `Rollcall`, whose methods say what each of these does. */
export interface SubagentsService {
  /** The same state through the plain API. */
  readonly plain: Rollcall
  /** The connection ends, as lost, when the scope closes. */
  readonly attach: (adapter: Adapter, options?: AttachOptions) => Effect.Effect<Connection, never, Scope.Scope>

  readonly get: (id: string) => Effect.Effect<Option.Option<Subagent>>
  readonly list: (filter?: Filter) => Effect.Effect<ReadonlyArray<Subagent>>
  readonly children: (id: string) => Effect.Effect<ReadonlyArray<Subagent>>
  readonly subtreeUsage: (id: string) => Effect.Effect<Usage>
  readonly isSettled: (id: string) => Effect.Effect<boolean>
  readonly settled: (id: string) => Effect.Effect<ReadonlyArray<Subagent>, UnknownId>
  /** Once begun, a Stop goes on even if this Effect is interrupted. */
  readonly stop: (id: string, options?: StopOptions) => Effect.Effect<StopResult, UnknownId | StopRefused>
  readonly forget: (rootId: string) => Effect.Effect<boolean>

  /** The events from when the stream starts. */
  readonly events: Stream.Stream<SubagentEvent, Lagged>
  /** A view, then events with no gap. A reader that lags gets a new view. */
  readonly changes: (options?: { readonly rootId?: string | undefined }) => Stream.Stream<Change>
  readonly turns: Stream.Stream<Turn, Lagged>
  readonly items: Stream.Stream<ItemEvent, Lagged>
  readonly diagnostics: Stream.Stream<Diagnostic, Lagged>

  readonly snapshot: Effect.Effect<Snapshot>
  readonly restore: (snapshot: unknown) => Effect.Effect<void, InvalidSnapshot>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>>
}

/** Effect's own clock, so that `TestClock` drives every grace and deadline. */
const effectClock: Effect.Effect<Clock> = Effect.gen(function* () {
  const clock = yield* Effect.clock
  const fork = Runtime.runFork(yield* Effect.runtime())
  return {
    now: () => clock.unsafeCurrentTimeMillis(),
    after(ms, callback) {
      const fiber = fork(Effect.interruptible(Effect.andThen(Effect.sleep(ms), callback)))
      return () => fiber.unsafeInterruptAsFork(fiber.id())
    },
  }
})

function serviceOf(plain: Rollcall): SubagentsService {
  const buffer = plain.limits.bufferedEvents
  return {
    plain,
    attach: (adapter, options) =>
      Effect.acquireRelease(
        Effect.sync(() => plain.attach(adapter, options)),
        (connection) => Effect.sync(() => connection.end("connection_lost")),
      ),

    get: (id) => Effect.sync(() => Option.fromNullable(plain.get(id))),
    list: (filter) => Effect.sync(() => plain.list(filter)),
    children: (id) => Effect.sync(() => plain.children(id)),
    subtreeUsage: (id) => Effect.sync(() => plain.subtreeUsage(id)),
    isSettled: (id) => Effect.sync(() => plain.isSettled(id)),
    settled: (id) => Effect.promise((signal) => plain.settled(id, { signal })).pipe(failOn(UnknownId)),
    stop: (id, options) => Effect.promise(() => plain.stop(id, options)).pipe(failOn(UnknownId), failOn(StopRefused)),
    forget: (rootId) => Effect.sync(() => plain.forget(rootId)),

    events: fromListener(buffer, plain.subscribe),
    changes: (options) => changesOf(plain, options?.rootId),
    turns: fromListener(buffer, plain.onTurn),
    items: fromListener(buffer, plain.onItem),
    diagnostics: fromListener(buffer, plain.onDiagnostic),

    snapshot: Effect.sync(plain.snapshot),
    restore: (snapshot) => Effect.sync(() => plain.restore(snapshot)).pipe(failOn(InvalidSnapshot)),
    recover: Effect.sync(plain.recover),
  }
}

/** One tree of subagents, shared by the Layer of every provider. */
export class Subagents extends Context.Tag("agent-rollcall/Subagents")<Subagents, SubagentsService>() {
  /** A tree with other limits, on Effect's clock. It closes with its scope. */
  static readonly layerWith = (options: Omit<RollcallOptions, "clock">): Layer.Layer<Subagents> =>
    Layer.scoped(
      Subagents,
      Effect.acquireRelease(
        Effect.map(effectClock, (clock) => createRollcall({ ...options, clock })),
        (rollcall) => Effect.sync(rollcall.close),
      ).pipe(Effect.map(serviceOf)),
    )

  /** A tree with the default limits. */
  static readonly layer: Layer.Layer<Subagents> = Subagents.layerWith({})

  /** Serves a Rollcall that the app made, and that the app closes. */
  static readonly layerFromPlain = (rollcall: Rollcall): Layer.Layer<Subagents> =>
    Layer.succeed(Subagents, serviceOf(rollcall))
}
