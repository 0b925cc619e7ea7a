// Reads one file: a header, then messages, and rows that amend them. `$patch` and `$rewindTo` change only what the model
// is shown next, and not what was said or spent, so they are passed over.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type RowReader,
  type SavedFrame,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { readCalls, spawnsIn } from "./calls.ts"
import { readChildFields, readChildMessage } from "./child.ts"
import { readRootMessage } from "./root.ts"
import { checkMessage, type Context, errorsIn, latestTimeIn, timeOf } from "./rows.ts"

type Reading = Omit<Translation, "threadId">

function readMessage(value: unknown, context: Context): Reading {
  const { id, parentId } = context.file
  const message = checkMessage(value)
  if (message instanceof WrongShape) {
    return { ...skippedFrame("saved", message), signals: [{ type: "gap", id, reason: "partly_reported" }] }
  }
  const own = parentId === null ? readRootMessage(message, context) : readChildMessage(message, parentId, context)
  const refused = parentId === null ? [] : errorsIn(message).map((call) => ({ id: call.id, state: "refused" }) as const)
  const signals = [...readCalls(message, context), ...own]
  return { at: latestTimeIn(message), signals, spawns: [...spawnsIn(message), ...refused] }
}

/** The header, or a change to it. Earlier versions keep the messages there. */
function readFields(fields: Fields, context: Context): Reading {
  const { id, parentId } = context.file
  const title = textOf(fields.summary)
  const described: Array<Signal> = title === undefined ? [] : [{ type: "describe", id, title }]
  const readings = Array.isArray(fields.messages) ? fields.messages.map((message) => readMessage(message, context)) : []
  const own = parentId === null ? described : readChildFields(fields, context)
  return {
    at: timeOf(fields.startTime),
    signals: [...readings.flatMap(({ signals }) => signals), ...own],
    spawns: readings.flatMap(({ spawns }) => spawns ?? []),
    problem: readings.find(({ problem }) => problem !== undefined)?.problem,
  }
}

function readRow(row: unknown, context: Context): Reading {
  if (!isRecord(row)) return { signals: [], problem: "This line is JSON, but not an object." }
  if ("id" in row && !("$patch" in row)) return readMessage(row, context)
  return readFields("sessionId" in row ? row : fieldsOf(row.$set), context)
}

/** Earlier versions save a session as one JSON document. This gives the rows that a later one would have written. */
export function framesIn(row: unknown): Array<SavedFrame> | undefined {
  const { messages, summary, ...header } = fieldsOf(row)
  if (!Array.isArray(messages)) return undefined
  let at = timeOf(header.startTime) ?? 0
  return [header, ...messages.map(fieldsOf), { $set: { summary } }].map((frame: Fields) => {
    at = timeOf(frame.timestamp) ?? at
    return { at, frame }
  })
}

export function readerOf(context: Context): RowReader {
  const { id, parentId, cwd } = context.file
  const rootId = parentId ?? id
  // A child works where its root does, whose own file may not say where that is.
  const opening: Array<Signal> = [
    { type: "root", id: rootId },
    { type: "describe", id: rootId, cwd },
  ]
  return { opening, translate: (row) => ({ threadId: id, ...readRow(row, context) }) }
}
