// The events of OpenCode 2, and the parts of them that Rollcall reads. Unknown fields pass.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"
import { nullish } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"
import { Anything, Id, Text, Tokens } from "../wire.ts"

/** One that was read back has an `id` only if that also names a message. */
export interface Event {
  readonly type: string
  readonly data: Fields
  readonly id?: string | undefined
  readonly created?: number | undefined
  /** Its place among the stored events of its session, whose creation is 0. */
  readonly seq?: unknown
}

export function eventOf(frame: unknown): Event | undefined {
  const outer = fieldsOf(frame)
  const { type, data, id, created, durable, properties } = outer.type === "sdk.event" ? fieldsOf(outer.event) : outer
  if (typeof type !== "string" || !isRecord(data) || properties !== undefined || type === "sdk.response") return
  const at = Number.isFinite(created) ? Number(created) : undefined
  return { type, data, id: textOf(id), created: at, seq: fieldsOf(durable).seq }
}

/** The end of a shell names no session. */
export const sessionOf = ({ data }: Event): string | undefined =>
  textOf(data.sessionID ?? fieldsOf(data.form).sessionID ?? fieldsOf(fieldsOf(data.info).metadata).sessionID)

/** The message that an event is stored as takes the event's id, under another prefix. */
export const messageIdOf = (eventId: string): string => eventId.replace(/^evt_/, "msg_")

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
