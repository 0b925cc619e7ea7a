import type * as Plain from "@agent-rollcall/core"
import { createRollcall, InvalidSnapshot, StopRefused, UnknownId } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import { failOn, fromListener, plainClock } from "./bridge.ts"
import { changes, rootChanges, taskChanges, transcriptChanges } from "./changes.ts"
import { failOnAppData, send } from "./input.ts"
import type {
  AppDataRefused,
  Change,
  Delta,
  Diagnostic,
  GuardTrip,
  InvalidCursor,
  ItemEvent,
  Json,
  Lagged,
  ProviderError,
  RootChange,
  RootRecord,
  SendRefused,
  Spending,
  StopResult,
  StoreError,
  Subagent,
  SubagentEvent,
  Task,
  TaskChange,
  TranscriptChange,
  TranscriptEvent,
  TranscriptItem,
  TranscriptPage,
  Turn,
  Usage,
} from "./model.ts"
import { readItems, readPage } from "./transcripts.ts"

/** The Effect face of a `Rollcall`, whose methods say what each of these does. A wrong argument is a defect. */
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
  readonly spending: (id: string) => Effect.Effect<Spending, UnknownId>
  readonly roots: () => Effect.Effect<ReadonlyArray<RootRecord>>
  readonly root: (id: string) => Effect.Effect<Option.Option<RootRecord>>
  readonly tasks: (filter?: Plain.Filter) => Effect.Effect<ReadonlyArray<Task>>
  /** It fails with a `StoreError` only for a child that is not in memory. */
  readonly transcript: (
    id: string,
    options?: Plain.TranscriptOptions,
  ) => Effect.Effect<TranscriptPage, UnknownId | InvalidCursor | StoreError>
  /** The items of every page, read as they are needed. Only a page tells whether they are all that there was. */
  readonly transcriptItems: (id: string) => Stream.Stream<TranscriptItem, UnknownId | InvalidCursor | StoreError>
  readonly isSettled: (id: string) => Effect.Effect<boolean>
  readonly settled: (id: string) => Effect.Effect<ReadonlyArray<Subagent>, UnknownId>
  /** Once begun, a Stop goes on even if this Effect is interrupted. */
  readonly stop: (id: string, options?: Plain.StopOptions) => Effect.Effect<StopResult, UnknownId | StopRefused>
  /**
   * Text that is empty or too long fails with `SendRefused`. After a `ProviderError`, or an interruption, the child may
   * or may not have the text.
   */
  readonly send: (id: string, text: string) => Effect.Effect<void, UnknownId | SendRefused | ProviderError>
  readonly setAppData: (id: string, data: Json) => Effect.Effect<void, UnknownId | AppDataRefused>
  readonly forget: (rootId: string) => Effect.Effect<boolean>

  /** The events from when the stream starts. */
  readonly events: Stream.Stream<SubagentEvent, Lagged>
  /** A view, then events with no gap. A reader that lags gets a new view, with `missedEvents`. `restore` gives one too. */
  readonly changes: (options?: { readonly rootId?: string | undefined }) => Stream.Stream<Change>
  /** As `changes`, for the records of roots. */
  readonly rootChanges: (options?: { readonly rootId?: string | undefined }) => Stream.Stream<RootChange>
  /** As `changes`, for background tasks. */
  readonly taskChanges: (options?: { readonly rootId?: string | undefined }) => Stream.Stream<TaskChange>
  /** As `changes`, for one child's transcript. With `deltas`, an item's pieces come ahead of it. */
  readonly transcriptChanges: (
    id: string,
    options?: { readonly deltas?: boolean | undefined },
  ) => Stream.Stream<TranscriptChange, UnknownId | StoreError>
  readonly turns: Stream.Stream<Turn, Lagged>
  readonly items: Stream.Stream<ItemEvent, Lagged>
  readonly transcriptEvents: Stream.Stream<TranscriptEvent, Lagged>
  readonly deltas: Stream.Stream<Delta, Lagged>
  readonly guardTrips: Stream.Stream<GuardTrip, Lagged>
  readonly diagnostics: Stream.Stream<Diagnostic, Lagged>

  readonly snapshot: Effect.Effect<Plain.Snapshot>
  readonly restore: (snapshot: unknown) => Effect.Effect<void, InvalidSnapshot>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>>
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
  spending: (id) => Effect.sync(() => plain.spending(id)).pipe(failOn(UnknownId)),
  roots: () => Effect.sync(plain.roots),
  root: (id) => Effect.sync(() => Option.fromUndefinedOr(plain.root(id))),
  tasks: (filter) => Effect.sync(() => plain.tasks(filter)),
  transcript: (id, options) => readPage(plain, id, options),
  transcriptItems: (id) => readItems(plain, id),
  isSettled: (id) => Effect.sync(() => plain.isSettled(id)),
  settled: (id) => Effect.promise((signal) => plain.settled(id, { signal })).pipe(failOn(UnknownId)),
  stop: (id, options) =>
    Effect.promise(() => plain.stop(id, options)).pipe(
      failOn(UnknownId),
      failOn(StopRefused),
      Effect.withSpan("Subagents.stop", { attributes: { id } }),
    ),
  send: (id, text) => send(plain, id, text),
  setAppData: (id, data) => failOnAppData(Effect.sync(() => plain.setAppData(id, data))),
  forget: (rootId) => Effect.sync(() => plain.forget(rootId)),

  events: fromListener(plain.limits.bufferedEvents, plain.subscribe),
  changes: (options) => changes(plain, options?.rootId),
  rootChanges: (options) => rootChanges(plain, options?.rootId),
  taskChanges: (options) => taskChanges(plain, options?.rootId),
  transcriptChanges: (id, options) => transcriptChanges(plain, id, options?.deltas ?? false),
  turns: fromListener(plain.limits.bufferedEvents, plain.onTurn),
  items: fromListener(plain.limits.bufferedEvents, plain.onItem),
  transcriptEvents: fromListener(plain.limits.bufferedEvents, plain.onTranscript),
  deltas: fromListener(plain.limits.bufferedEvents, plain.onDelta),
  guardTrips: fromListener(plain.limits.bufferedEvents, plain.onGuard),
  diagnostics: fromListener(plain.limits.bufferedEvents, plain.onDiagnostic),

  snapshot: Effect.sync(plain.snapshot),
  restore: (snapshot) => Effect.sync(() => plain.restore(snapshot)).pipe(failOn(InvalidSnapshot)),
  recover: Effect.sync(plain.recover),
})

/** One tree of subagents, shared by the Layer of every provider. */
export class Subagents extends Context.Service<Subagents, SubagentsService>()("agent-rollcall/Subagents") {
  /** A tree with the options of `createRollcall`, on Effect's clock. It closes with its scope. */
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

  /** Serves a Rollcall that the app made, and that the app closes. It keeps its own clock. */
  static readonly layerFromPlain = (rollcall: Plain.Rollcall): Layer.Layer<Subagents> =>
    Layer.succeed(Subagents, make(rollcall))
}
