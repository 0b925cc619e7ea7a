// The parts of OpenCode 2's events that Rollcall reads. Unknown fields pass.

import { nullish } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"
import { Anything, Id, Text, Tokens } from "../wire.ts"

const Fault = Schema.Struct({ type: Text, message: Text })
export type Fault = typeof Fault.Type

const Model = nullish(Schema.Struct({ id: Text, variant: Text }))
const ofSession = { sessionID: Id }
const ofStep = { ...ofSession, assistantMessageID: Id }
const ofCall = { ...ofStep, id: Id }
const spend = { tokens: nullish(Tokens), cost: Anything }

export const OfSession = Schema.Struct(ofSession)
export const Session = Schema.Struct({
  ...ofSession,
  parentID: Text,
  title: Text,
  agent: Text,
  model: Model,
  location: nullish(Schema.Struct({ directory: Text })),
})
export type Session = typeof Session.Type
export const Status = Schema.Struct({ ...ofSession, status: Schema.Struct({ type: Schema.String }) })
export const Ended = Schema.Struct({ ...ofSession, reason: Text, error: nullish(Fault) })
export type Ended = typeof Ended.Type
export const Usage = Schema.Struct({ ...ofSession, ...spend })
export type Usage = typeof Usage.Type

export const OfInbox = Schema.Struct({ ...ofSession, inboxID: Id })
export const Enqueued = Schema.Struct({
  ...OfInbox.fields,
  item: Schema.Struct({ type: Schema.String, payload: Anything }),
})
export type Enqueued = typeof Enqueued.Type
export const Synthetic = Schema.Struct({ ...ofSession, text: Schema.String })
export const Compaction = Schema.Struct({ ...ofSession, inputID: Text })

export const OfStep = Schema.Struct(ofStep)
export type OfStep = typeof OfStep.Type
export const StepStarted = Schema.Struct({ ...ofStep, model: Model })
export type StepStarted = typeof StepStarted.Type
export const StepEnded = Schema.Struct({ ...ofStep, ...spend, finish: Text, error: nullish(Fault) })
export type StepEnded = typeof StepEnded.Type
export const Retry = Schema.Struct({ ...ofStep, error: nullish(Fault) })
export const Delta = Schema.Struct({ ...ofStep, ordinal: Schema.Number, delta: Schema.String })
export const Written = Schema.Struct({ ...ofStep, ordinal: Schema.Number, text: Schema.String })

export const CallNamed = Schema.Struct({ ...ofCall, name: Id })
export const Call = Schema.Struct({
  ...ofCall,
  input: Anything,
  metadata: Anything,
  content: nullish(Schema.Array(Schema.Struct({ text: Text }))),
  error: nullish(Fault),
})
export type Call = typeof Call.Type

export const ShellCreated = Schema.Struct({ info: Schema.Struct({ id: Id, command: Text, file: Text }) })
export const ShellEnded = Schema.Struct({ id: Id, status: Text, exit: Anything })

export const Permission = Schema.Struct({
  ...ofSession,
  id: Id,
  action: Text,
  resources: nullish(Schema.Array(Schema.String)),
  source: Anything,
})
export const Replied = Schema.Struct({ ...ofSession, requestID: Id })
export const FormCreated = Schema.Struct({
  form: Schema.Struct({
    ...ofSession,
    id: Id,
    title: Text,
    metadata: Anything,
    fields: nullish(Schema.Array(Schema.Struct({ title: Text, description: Text }))),
  }),
})
export const FormClosed = Schema.Struct({ ...ofSession, id: Id })
