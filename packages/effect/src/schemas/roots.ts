// The Schemas of roots, their spend and their background tasks, and of the guard's trips.

import type * as Plain from "@agent-rollcall/core"
import * as Schema from "effect/Schema"
import { Amount, Forgotten, named, Strings, Text, viewFields } from "./fields.ts"
import { Abilities, EndCause, Json, Status, Stopper, Turn, Usage } from "./tree.ts"

export type Spending = Plain.Spending
/** What several threads have spent together. */
export const Spending = named<Spending>("Spending")(
  Schema.Struct({
    usage: Usage,
    costUsd: Amount,
    costComplete: Schema.Boolean,
    estimatedCostUsd: Amount,
    estimateComplete: Schema.Boolean,
    unpricedModels: Strings,
  }),
)

export type RootState = Plain.RootState
/** The first that holds: someone in the tree waits for a person, someone works, only background work is left, or none. */
export const RootState = named<RootState>("RootState")(
  Schema.Literals(["needs_input", "working", "monitoring", "idle"]),
)

export type RootRecord = Plain.RootRecord
/** One conversation, with all that works under it. */
export const RootRecord = named<RootRecord>("RootRecord")(
  Schema.Struct({
    id: Schema.String,
    provider: Schema.String,
    threadId: Schema.String,
    state: RootState,
    title: Text,
    cwd: Text,
    model: Text,
    turn: Schema.NullOr(Turn),
    subagentCount: Schema.Natural,
    openCount: Schema.Natural,
    waitingCount: Schema.Natural,
    taskCount: Schema.Natural,
    ...Spending.fields,
    tree: Spending,
    startedAt: Amount,
    lastActivityAt: Amount,
    appData: Json,
    mayHaveUnseenChildren: Schema.optional(Schema.Literal(true)),
  }),
)

export type RootChange =
  | { readonly type: "view"; readonly missedEvents: boolean; readonly roots: ReadonlyArray<RootRecord> }
  | { readonly type: "root"; readonly root: RootRecord }
  | { readonly type: "forgotten"; readonly rootId: string }
/** What `rootChanges` gives: a view to start from, a root's new record, or the notice that a root was forgotten. */
export const RootChange = named<RootChange>("RootChange")(
  Schema.Union([
    Schema.Struct({ ...viewFields, roots: Schema.Array(RootRecord) }),
    Schema.Struct({ type: Schema.Literal("root"), root: RootRecord }),
    Forgotten,
  ]),
)

export type TaskKind = Plain.TaskKind
/** What a background task is. */
export const TaskKind = named<TaskKind>("TaskKind")(Schema.Literals(["shell", "monitor", "other"]))

export type Task = Plain.Task
/** Work that goes on in the background and has no model, such as a shell command. */
export const Task = named<Task>("Task")(
  Schema.Struct({
    id: Schema.String,
    rootId: Schema.String,
    ownerId: Schema.String,
    provider: Schema.String,
    kind: TaskKind,
    description: Text,
    status: Status,
    cause: Schema.NullOr(EndCause),
    inferred: Schema.Boolean,
    stoppedBy: Schema.NullOr(Stopper),
    outputFile: Text,
    startedAt: Amount,
    endedAt: Amount,
    can: Abilities,
  }),
)

export type TaskChange =
  | { readonly type: "view"; readonly missedEvents: boolean; readonly tasks: ReadonlyArray<Task> }
  | { readonly type: "task"; readonly task: Task }
  | { readonly type: "forgotten"; readonly rootId: string }
/** What `taskChanges` gives: a view to start from, a task's new record, or the notice that a root was forgotten. */
export const TaskChange = named<TaskChange>("TaskChange")(
  Schema.Union([
    Schema.Struct({ ...viewFields, tasks: Schema.Array(Task) }),
    Schema.Struct({ type: Schema.Literal("task"), task: Task }),
    Forgotten,
  ]),
)

export type GuardCap = Plain.GuardCap
/** A cap of the guard. */
export const GuardCap = named<GuardCap>("GuardCap")(
  Schema.Literals(["tokensPerChild", "tokensPerRoot", "usdPerRoot", "silentMs"]),
)

export type GuardTrip = Plain.GuardTrip
/** A child or a root has passed a cap. */
export const GuardTrip = named<GuardTrip>("GuardTrip")(
  Schema.Struct({
    cap: GuardCap,
    limit: Schema.Finite,
    reached: Schema.Finite,
    rootId: Schema.String,
    subagentId: Text,
    action: Schema.Literals(["notify", "stop"]),
    at: Schema.Finite,
  }),
)
