// The Schemas of a child's transcript, and of its text as it is written.

import type * as Plain from "@agent-rollcall/core"
import * as Schema from "effect/Schema"
import { named, Text, viewFields } from "./fields.ts"
import { Item, ItemEvent } from "./tree.ts"

export type PlanStep = Plain.PlanStep
/** One step of a plan. */
export const PlanStep = named<PlanStep>("PlanStep")(
  Schema.Struct({ text: Schema.String, status: Schema.Literals(["pending", "in_progress", "completed"]) }),
)

export type Thought = Plain.Thought
/** What a child thought, or means to do. */
export const Thought = named<Thought>("Thought")(
  Schema.Union([
    Schema.Struct({ kind: Schema.Literal("reasoning"), id: Schema.String, text: Schema.String }),
    Schema.Struct({ kind: Schema.Literal("plan"), id: Schema.String, text: Text, steps: Schema.Array(PlanStep) }),
  ]),
)

const [Said, ToolCall, ToolResult] = Item.members
const [Reasoning, Plan] = Thought.members
const run = Schema.Natural

export type TranscriptItem = Plain.TranscriptItem
/** One item of a transcript, with the run that it is from. */
export const TranscriptItem: Schema.Codec<TranscriptItem> = named<TranscriptItem>("TranscriptItem")(
  Schema.Union([
    Schema.Struct({ ...Said.fields, run }),
    Schema.Struct({ ...ToolCall.fields, run }),
    Schema.Struct({ ...ToolResult.fields, run }),
    Schema.Struct({ ...Reasoning.fields, run }),
    Schema.Struct({ ...Plan.fields, run }),
  ]),
)

const { item: _, ...whose } = ItemEvent.fields

export type TranscriptEvent = Plain.TranscriptEvent
/** A new item of a child's transcript. */
export const TranscriptEvent = named<TranscriptEvent>("TranscriptEvent")(
  Schema.Struct({ ...whose, item: TranscriptItem }),
)

export type Delta = Plain.Delta
/** A piece of text that a child is writing now. The whole follows as the item with the id `itemId`. */
export const Delta = named<Delta>("Delta")(
  Schema.Struct({
    ...whose,
    kind: Schema.Literals(["text", "reasoning", "tool_result"]),
    itemId: Schema.String,
    text: Schema.String,
  }),
)

export type TranscriptGap = Plain.TranscriptGap
/** Why a transcript may lack something. */
export const TranscriptGap = named<TranscriptGap>("TranscriptGap")(
  Schema.Literals(["still_open", "not_kept", "partly_kept", "partly_reported", "end_not_seen", "reordered"]),
)

const found = {
  items: Schema.Array(TranscriptItem),
  complete: Schema.Boolean,
  incompleteReason: Schema.NullOr(TranscriptGap),
}

export type TranscriptPage = Plain.TranscriptPage
/** One page of a child's transcript. */
export const TranscriptPage = named<TranscriptPage>("TranscriptPage")(Schema.Struct({ ...found, next: Text }))

export type TranscriptOptions = Plain.TranscriptOptions
/** Which page of a transcript to read. */
export const TranscriptOptions = named<TranscriptOptions>("TranscriptOptions")(
  Schema.Struct({ after: Schema.optional(Text), limit: Schema.optional(Schema.Int.check(Schema.isGreaterThan(0))) }),
)

export type TranscriptChange =
  | ({ readonly type: "view"; readonly missedEvents: boolean } & Omit<TranscriptPage, "next">)
  | { readonly type: "item"; readonly item: TranscriptItem }
  | { readonly type: "delta"; readonly delta: Delta }
/** What `transcriptChanges` gives: the transcript so far, a new item, or a piece of one that is being written. */
export const TranscriptChange = named<TranscriptChange>("TranscriptChange")(
  Schema.Union([
    Schema.Struct({ ...viewFields, ...found }),
    Schema.Struct({ type: Schema.Literal("item"), item: TranscriptItem }),
    Schema.Struct({ type: Schema.Literal("delta"), delta: Delta }),
  ]),
)
