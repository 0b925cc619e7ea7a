// What each event of OpenCode 2 means.

import {
  type EndStatus,
  fieldsOf,
  type Memory,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import type * as Schema from "effect/Schema"
import { summaryOf } from "../events.ts"
import { type Context, noteJoin } from "../memory.ts"
import { effortOf, retryingAfter } from "../runs.ts"
import { ROLE_IN_TITLE } from "../tasks.ts"
import { readCall, readCallName, readLink, readResult, spawnsIn, turnOf } from "./calls.ts"
import { readDelivered, readEnqueued, readSynthetic, takeOut } from "./inbox.ts"
import { factsOf, note, type Reading, runKey, shells, SPEAKS_V2 } from "./memory.ts"
import { readEnd, readStart, readStatus } from "./runs.ts"
import { endShell, noteShell, statusOfExit } from "./shells.ts"
import { inStep, readCompaction, readDelta, readStepEnd, readStepStart, readUsage, readWritten } from "./steps.ts"
import { type Event, messageIdOf, sessionOf } from "./envelope.ts"
import * as Wire from "./wire.ts"

type Reader = (data: unknown, reading: Reading) => ReadonlyArray<Signal> | WrongShape

const reader = <A>(schema: Schema.Schema<A>, read: (data: A, reading: Reading) => ReadonlyArray<Signal>): Reader =>
  shapeHandler(schema, read)

function readChange({ sessionID: id, title, model, location }: Wire.Session, { shared }: Reading): Array<Signal> {
  const cwd = location?.directory
  if (cwd) note(shared, id, { directory: cwd })
  if (title) note(shared, id, { isUntitled: false })
  return [{ type: "describe", id, title, cwd, model: model?.id, effort: effortOf(model?.variant) }]
}

function readCreation(session: Wire.Session, reading: Reading): Array<Signal> {
  const { shared } = reading
  const { sessionID: id, title, agent: role } = session
  const parentId = session.parentID || undefined
  const { isKnown, rootTurnId } = factsOf(shared, id)
  if (!isKnown) {
    const turn = rootTurnId ?? (parentId && turnOf(shared, parentId))
    note(shared, id, { isKnown: true, isFollowed: true, parentId, rootTurnId: turn, isUntitled: !parentId && !title })
  }
  if (parentId === undefined) return [{ type: "root", id }, ...readChange(session, reading)]
  const registration: Signal = {
    type: "register",
    id,
    parentId,
    name: title?.replace(ROLE_IN_TITLE, ""),
    role,
    takesInput: true,
  }
  return [registration, ...readChange({ ...session, title: null }, reading)]
}

function waitOf(id: string, wait: Omit<Wait, "type" | "id" | "run">, { shared }: Reading): Array<Signal> {
  return [{ type: "wait", id, run: runKey(factsOf(shared, id).run?.key), ...wait }]
}

type Wait = Extract<Signal, { readonly type: "wait" }>

const readPermission = reader(Wire.Permission, ({ sessionID, id, action, resources, source }, reading) => {
  const summary = summaryOf({ permission: action, patterns: resources })
  return waitOf(sessionID, { requestId: id, reason: "approval", callId: textOf(fieldsOf(source).id), summary }, reading)
})

const readForm = reader(Wire.FormCreated, ({ form: { sessionID, id, title, fields, metadata } }, reading) => {
  // A form that no session asked, such as a server's login.
  if (sessionID === "global") return []
  const questions = fields?.map((field) => ({ question: field.description ?? field.title }))
  const callId = textOf(fieldsOf(fieldsOf(metadata).tool).id)
  return waitOf(
    sessionID,
    { requestId: id, reason: "input", callId, summary: summaryOf({ questions }) ?? title },
    reading,
  )
})

const closeForm = reader(Wire.FormClosed, ({ sessionID, id }) => [{ type: "unwait", id: sessionID, requestId: id }])
const endAs = (status: EndStatus) => reader(Wire.Ended, (ended, reading) => readEnd(status, ended, reading))
const progress = reader(Wire.OfStep, (step, reading) => inStep(step, reading).output())

const READERS = new Map<string, Reader>(
  Object.entries({
    "server.connected": (_data, { local }) => noteJoin(local),
    "session.created": reader(Wire.Session, readCreation),
    // Its `parentID` is the session that was copied.
    "session.forked": reader(Wire.OfSession, ({ sessionID }, reading) => readCreation({ sessionID }, reading)),
    "session.renamed": reader(Wire.Session, readChange),
    "session.moved": reader(Wire.Session, readChange),
    "session.deleted": reader(Wire.OfSession, ({ sessionID: id }) => [
      { type: "describe", id, takesInput: false },
      { type: "hint", id, source: "unloaded", status: "interrupted" },
    ]),
    "session.status": reader(Wire.Status, ({ sessionID, status }, reading) =>
      readStatus(sessionID, status.type !== "idle", reading),
    ),
    "session.execution.started": reader(Wire.OfSession, ({ sessionID }, reading) => readStart(sessionID, reading)),
    "session.execution.succeeded": endAs("completed"),
    "session.execution.failed": endAs("failed"),
    "session.execution.interrupted": endAs("interrupted"),
    "session.inbox.enqueued": reader(Wire.Enqueued, readEnqueued),
    "session.inbox.delivered": reader(Wire.OfInbox, ({ sessionID, inboxID }, reading) =>
      readDelivered(sessionID, inboxID, reading),
    ),
    "session.inbox.cancelled": reader(Wire.OfInbox, ({ sessionID, inboxID }, reading) => {
      takeOut(sessionID, inboxID, reading)
      return []
    }),
    "session.synthetic": reader(Wire.Synthetic, ({ sessionID, text }, reading) =>
      readSynthetic(sessionID, text, reading),
    ),
    "session.compaction.started": reader(Wire.Compaction, ({ sessionID, inputID }, reading) =>
      readCompaction(sessionID, inputID || (reading.eventId && messageIdOf(reading.eventId)), reading),
    ),
    "session.step.started": reader(Wire.StepStarted, readStepStart),
    "session.step.ended": reader(Wire.StepEnded, readStepEnd),
    "session.step.failed": reader(Wire.StepEnded, readStepEnd),
    "session.retry.scheduled": reader(Wire.Retry, (retry, reading) =>
      inStep(retry, reading).output({ retrying: true, activity: retryingAfter(retry.error?.message) }),
    ),
    "session.usage.updated": reader(Wire.Usage, readUsage),
    "session.text.started": reader(Wire.OfStep, (step, reading) => inStep(step, reading).output({ activity: null })),
    "session.text.delta": reader(Wire.Delta, (part, reading) => readDelta("text", part, reading)),
    "session.text.ended": reader(Wire.Written, (part, reading) => readWritten("text", part, reading)),
    "session.reasoning.delta": reader(Wire.Delta, (part, reading) => readDelta("reasoning", part, reading)),
    "session.reasoning.ended": reader(Wire.Written, (part, reading) => readWritten("reasoning", part, reading)),
    "session.tool.input.started": reader(Wire.CallNamed, readCallName),
    "session.tool.input.delta": progress,
    "session.tool.called": reader(Wire.Call, readCall),
    "session.tool.progress": reader(Wire.Call, readLink),
    "session.tool.success": reader(Wire.Call, (call, reading) => readResult(call, false, reading)),
    "session.tool.failed": reader(Wire.Call, (call, reading) => readResult(call, true, reading)),
    "shell.created": reader(Wire.ShellCreated, (data, { shared }) => {
      const owner = sessionOf({ type: "shell.created", data })
      if (owner !== undefined) noteShell(data.info.id, { owner, file: data.info.file }, shared)
      return []
    }),
    "shell.exited": reader(Wire.ShellEnded, ({ id, status, exit }, { shared }) =>
      endShell(id, { status: status === "killed" ? "interrupted" : statusOfExit(exit) }, shared),
    ),
    "shell.deleted": reader(Wire.ShellEnded, ({ id }, { shared }) => endShell(id, { status: "interrupted" }, shared)),
    "permission.asked": readPermission,
    "permission.replied": reader(Wire.Replied, ({ sessionID: id, requestID }) => [
      { type: "unwait", id, requestId: requestID },
    ]),
    "form.created": readForm,
    "form.replied": closeForm,
    "form.cancelled": closeForm,
  } satisfies Record<string, Reader>),
)

/** The session whose event this is. */
export function ownerOf(event: Event, shared: Memory): string | undefined {
  const shellId = event.type.startsWith("shell.") ? textOf(event.data.id) : undefined
  const owner = shellId === undefined ? sessionOf(event) : shells.get(shared, shellId)?.owner
  return owner === "global" ? undefined : owner
}

export const isRequest = ({ type }: Event): boolean => type === "permission.asked" || type === "form.created"

/** The wait that a request begins. Undefined for any other event, and for a request that cannot be read. */
export function requestIn(event: Event, context: Context): Wait | undefined {
  return isRequest(event) ? translate(event, context).signals.find((signal) => signal.type === "wait") : undefined
}

export function translate(event: Event, { shared, local, wants }: Context): Translation {
  const { type, data, id: eventId, created: at } = event
  local.set(SPEAKS_V2, "")
  const about = { threadId: ownerOf(event, shared) ?? null, at, isRequest: isRequest(event) }
  if (event.seq === 1 && about.threadId !== null) note(shared, about.threadId, { isFollowed: true })
  const signals = READERS.get(type)?.(data, { shared, local, wants, at, eventId }) ?? []
  return signals instanceof WrongShape
    ? { ...about, ...skippedFrame(type, signals) }
    : { ...about, signals, spawns: spawnsIn(event, shared) }
}

/** Other agents also send `{ type, data }`, with types that begin in the same way. */
export const detect = (event: Event): boolean =>
  /^(?:server|session|permission|form)\./.test(event.type) &&
  (event.id?.startsWith("evt_") || sessionOf(event) !== undefined)
