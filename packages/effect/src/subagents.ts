import type * as Plain from "@agent-rollcall/core"
import { createRollcall, InvalidSnapshot, StopRefused, UnknownId } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { failOn, fromListener, plainClock } from "./bridge.ts"
import type {
  Change,
  Diagnostic,
  ItemEvent,
  Lagged,
  StopResult,
  Subagent,
  SubagentEvent,
  Turn,
  Usage,
} from "./model.ts"

/** The Effect face of a `Rollcall`, whose methods say what each of these does. */
export interface SubagentsService {
  /** The same state through the plain API. */
  readonly plain: Plain.Rollcall
  /** The connection ends, as lost, when the scope closes. */
  readonly attach: (
    adapter: Plain.Adapter,
    options?: Plain.AttachOptions,
  ) => Effect.Effect<Plain.Connection, never, Scope.Scope>

  readonly get: (id: string) => Effect.Effect<Option.Option<Subagent>>
  readonly list: (filter?: Plain.Filter) => Effect.Effect<ReadonlyArray<Subagent>>
  readonly children: (id: string) => Effect.Effect<ReadonlyArray<Subagent>>
  readonly subtreeUsage: (id: string) => Effect.Effect<Usage>
  readonly isSettled: (id: string) => Effect.Effect<boolean>
  readonly settled: (id: string) => Effect.Effect<ReadonlyArray<Subagent>, UnknownId>
  /** Once begun, a Stop goes on even if this Effect is interrupted. */
  readonly stop: (id: string, options?: Plain.StopOptions) => Effect.Effect<StopResult, UnknownId | StopRefused>
  readonly forget: (rootId: string) => Effect.Effect<boolean>

  /** The events from when the stream starts. */
  readonly events: Stream.Stream<SubagentEvent, Lagged>
  /** A view, then events with no gap. A reader that lags gets a new view. */
  readonly changes: (options?: { readonly rootId?: string | undefined }) => Stream.Stream<Change>
  readonly turns: Stream.Stream<Turn, Lagged>
  readonly items: Stream.Stream<ItemEvent, Lagged>
  readonly diagnostics: Stream.Stream<Diagnostic, Lagged>

  readonly snapshot: Effect.Effect<Plain.Snapshot>
  readonly restore: (snapshot: unknown) => Effect.Effect<void, InvalidSnapshot>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>>
}

function changes(plain: Plain.Rollcall, rootId: string | undefined): Stream.Stream<Change> {
  const untilLagged = (missedEvents: boolean) =>
    fromListener<Change>(plain.limits.bufferedEvents, (emit) =>
      plain.subscribe(emit, {
        rootId,
        onView: (view) => emit({ type: "view", missedEvents, ...view }),
        onForgotten: (id) => emit({ type: "forgotten", rootId: id }),
      }),
    ).pipe(Stream.catchTag("Lagged", () => Stream.empty))
  return Stream.concat(untilLagged(false), Stream.forever(untilLagged(true)))
}

const make = (plain: Plain.Rollcall): SubagentsService => ({
  plain,
  attach: (adapter, options) =>
    Effect.acquireRelease(
      Effect.sync(() => plain.attach(adapter, options)),
      (connection) => Effect.sync(() => connection.end("connection_lost")),
    ),

  get: (id) => Effect.sync(() => Option.fromUndefinedOr(plain.get(id))),
  list: (filter) => Effect.sync(() => plain.list(filter)),
  children: (id) => Effect.sync(() => plain.children(id)),
  subtreeUsage: (id) => Effect.sync(() => plain.subtreeUsage(id)),
  isSettled: (id) => Effect.sync(() => plain.isSettled(id)),
  settled: (id) => Effect.promise((signal) => plain.settled(id, { signal })).pipe(failOn(UnknownId)),
  stop: (id, options) =>
    Effect.promise(() => plain.stop(id, options)).pipe(
      failOn(UnknownId),
      failOn(StopRefused),
      Effect.withSpan("Subagents.stop", { attributes: { id } }),
    ),
  forget: (rootId) => Effect.sync(() => plain.forget(rootId)),

  events: fromListener(plain.limits.bufferedEvents, plain.subscribe),
  changes: (options) => changes(plain, options?.rootId),
  turns: fromListener(plain.limits.bufferedEvents, plain.onTurn),
  items: fromListener(plain.limits.bufferedEvents, plain.onItem),
  diagnostics: fromListener(plain.limits.bufferedEvents, plain.onDiagnostic),

  snapshot: Effect.sync(plain.snapshot),
  restore: (snapshot) => Effect.sync(() => plain.restore(snapshot)).pipe(failOn(InvalidSnapshot)),
  recover: Effect.sync(plain.recover),
})

/** One tree of subagents, shared by the Layer of every provider. */
export class Subagents extends Context.Service<Subagents, SubagentsService>()("agent-rollcall/Subagents") {
  /** A tree with other limits, on Effect's clock. It closes with its scope. */
  static readonly layerWith = (options: Omit<Plain.RollcallOptions, "clock">): Layer.Layer<Subagents> =>
    Layer.effect(
      Subagents,
      Effect.acquireRelease(
        Effect.map(plainClock, (clock) => createRollcall({ ...options, clock })),
        (rollcall) => Effect.sync(rollcall.close),
      ).pipe(Effect.map(make)),
    )

  /** A tree with the default limits. */
  static readonly layer: Layer.Layer<Subagents> = Subagents.layerWith({})

  /** Serves a Rollcall that the app made, and that the app closes. */
  static readonly layerFromPlain = (rollcall: Plain.Rollcall): Layer.Layer<Subagents> =>
    Layer.succeed(Subagents, make(rollcall))
}
