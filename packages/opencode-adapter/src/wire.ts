// The parts of OpenCode's events that Rollcall reads. Unknown fields pass.

import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

export const Id = Schema.NonEmptyString
export const Text = nullish(Schema.String)
const Count = nullish(WireCount)
const Time = nullish(Schema.NonNegative)
export const Anything = Schema.optional(Schema.Unknown)

const Fault = Schema.Struct({ name: Schema.String, data: nullish(Schema.Struct({ message: Text })) })
export type Fault = typeof Fault.Type

export const Tokens = Schema.Struct({
  total: Count,
  input: Count,
  output: Count,
  reasoning: Count,
  cache: nullish(Schema.Struct({ read: Count, write: Count })),
})
export type Tokens = typeof Tokens.Type

const Session = Schema.Struct({
  id: Id,
  parentID: Text,
  title: Text,
  agent: Text,
  directory: Text,
  model: Anything,
  cost: Anything,
  tokens: nullish(Tokens),
  time: nullish(Schema.Struct({ created: Time, updated: Time })),
})
export type Session = typeof Session.Type

export const Message = Schema.Struct({
  id: Id,
  sessionID: Id,
  role: Schema.String,
  /** The prompt that an assistant's message answers. */
  parentID: Text,
  time: Schema.Struct({ created: Schema.Number, completed: Time }),
  modelID: Text,
  variant: Anything,
  cost: Anything,
  finish: Text,
  error: nullish(Fault),
  tokens: nullish(Tokens),
  /** True on the summary that a compaction writes. */
  summary: Anything,
  structured: Anything,
})
export type Message = typeof Message.Type

const ToolState = Schema.Struct({
  status: Schema.String,
  input: Anything,
  output: Text,
  error: Text,
  title: Text,
  metadata: Anything,
  time: nullish(Schema.Struct({ end: Time })),
})
export type ToolState = typeof ToolState.Type

const Part = Schema.Struct({
  id: Id,
  sessionID: Id,
  messageID: Id,
  type: Schema.String,
  text: Text,
  /** True on a text that OpenCode adds to a prompt. */
  synthetic: Anything,
  time: nullish(Schema.Struct({ end: Time })),
  tool: Text,
  callID: Text,
  state: nullish(ToolState),
  metadata: Anything,
})
export type Part = typeof Part.Type

export const SessionChanged = Schema.Struct({ info: Session, isReadBack: Anything })
export const MessageChanged = Schema.Struct({ info: Message })
export const PartChanged = Schema.Struct({ part: Part })
export const Delta = Schema.Struct({ sessionID: Id, messageID: Id })
export const OfSession = Schema.Struct({ sessionID: Id })
export const Failed = Schema.Struct({ sessionID: Text, error: nullish(Fault) })
export const StatusChanged = Schema.Struct({
  sessionID: Id,
  status: Schema.Struct({ type: Schema.String, message: Text }),
})

export const Asked = Schema.Struct({
  id: Id,
  sessionID: Id,
  permission: Text,
  patterns: nullish(Schema.Array(Schema.String)),
  questions: nullish(Schema.Array(Schema.Struct({ question: Text }))),
  tool: nullish(Schema.Struct({ callID: Text, messageID: Text })),
})
export type Asked = typeof Asked.Type
export const Answered = Schema.Struct({ sessionID: Id, requestID: Id })
