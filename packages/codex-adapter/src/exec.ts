// The output of `codex exec --json`. It shows one thread, and its children only as that thread heard of them.

import { type Fields, fieldsOf, type Memory, type Signal, textOf, type Translation } from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { hearEnd, hearFollowUp, hearsayOf, liveCollabCall, readCollabCall, wasHeardToEnd } from "./collab.ts"
import { callsReturned, commandBegan, commandEnded, commandsLost, UNLOADED } from "./commands.ts"
import type { Context, Reading } from "./context.ts"
import { unwrapped } from "./turns.ts"
import { unheard } from "./unseen.ts"
import { tokensOfCounts } from "./usage.ts"
import { Counts } from "./wire.ts"

const EVENT = /^(?:thread\.started|turn\.(?:started|completed|failed)|item\.(?:started|updated|completed))$/

const UNTOLD = "The output of codex exec --json does not say how this child ended. Its saved session does."

export const isExecEvent = ({ type }: Fields): boolean => typeof type === "string" && EVENT.test(type)

/** A call that failed, and may be tried again. Other providers have lines of this shape too. */
export const isExecError = ({ type }: Fields, { local }: Context): boolean =>
  type === "error" && local.get("exec:thread") !== undefined

const childrenIn = (local: Memory): Array<string> => local.get("exec:children")?.split(" ") ?? []

/** Each process counts its items from 0, and a resumed thread's output may follow in the same file. */
function idOf(item: Fields, threadId: string, { local }: Context): string {
  const starts = local.get(`exec:starts:${threadId}`) ?? "1"
  return (textOf(item.id) ?? "") + (starts === "1" ? "" : `#${starts}`)
}

/** No event says that a call has returned, but the model's next words do. */
function readTasks(item: Fields, isDone: boolean, threadId: string, context: Context): Reading {
  if (item.type === "agent_message" || item.type === "reasoning") return callsReturned(context, threadId)
  if (item.type !== "command_execution") return []
  const id = idOf(item, threadId, context)
  if (!isDone) commandBegan(context, threadId, { id, command: textOf(item.command) })
  return isDone ? commandEnded(context, threadId, id, { status: item.status, exitCode: item.exit_code }) : []
}

function readCall(item: Fields, isDone: boolean, threadId: string, context: Context): Reading {
  const { local } = context
  const id = idOf(item, threadId, context)
  const call: Fields = { ...liveCollabCall(item), id }
  const reading = readCollabCall(call, { ...context, threadId, turnId: undefined, isDone })
  if (reading instanceof WrongShape || !isDone) return reading
  // These tools give the state from before they acted.
  const isFollowUp = call.tool === "sendInput"
  const before = isFollowUp || call.tool === "closeAgent" ? hearsayOf({ agentsStates: call.agentsStates }) : []
  const signals = [...before, ...reading].flatMap((signal) => {
    if (signal.type === "register") {
      local.set("exec:children", [...childrenIn(local), signal.id].join(" "))
      return [signal, unheard(signal.id)]
    }
    return signal.type === "hint"
      ? hearEnd(local, { ...signal, error: signal.error && unwrapped(signal.error) })
      : signal
  })
  const reached = isFollowUp ? Object.keys(fieldsOf(call.agentsStates)) : []
  return [...signals, ...reached.flatMap((child) => hearFollowUp(local, child, id))]
}

/** The process exits with its turn, so nothing more will be heard. */
function outOfSight(local: Memory, threadId: string): Array<Signal> {
  const untold = childrenIn(local).filter((id) => !wasHeardToEnd(local, id))
  const hints = untold.map((id): Signal => ({
    type: "hint",
    id,
    source: "lost_sight",
    status: "unknown",
    error: UNTOLD,
  }))
  return [...hints, ...commandsLost({ local }, threadId, UNLOADED)]
}

const readUsage = shapeHandler(Counts, (counts, id: string): Array<Signal> => [
  { type: "total", id, tokens: tokensOfCounts(counts) },
])

function read(event: Fields, id: string, context: Context): Reading {
  const { local } = context
  switch (event.type) {
    case "thread.started":
      local.set("exec:thread", id)
      local.set(`exec:starts:${id}`, String(Number(local.get(`exec:starts:${id}`) ?? 0) + 1))
      return [{ type: "root", id }]
    case "turn.started":
      return [{ type: "active", id }]
    case "turn.completed": {
      const usage = readUsage(event.usage, id)
      const spend = usage instanceof WrongShape ? [] : usage
      return [...spend, ...outOfSight(local, id), { type: "report", id, status: "completed" }]
    }
    case "error":
      return [{ type: "gap", id, reason: "call_abandoned" }]
    case "turn.failed": {
      const message = textOf(fieldsOf(event.error).message)
      return [...outOfSight(local, id), { type: "report", id, status: "failed", error: message && unwrapped(message) }]
    }
    default: {
      const item = fieldsOf(event.item)
      if (item.type !== "collab_tool_call") return readTasks(item, event.type === "item.completed", id, context)
      const reading = readCall(item, event.type === "item.completed", id, context)
      if (reading instanceof WrongShape || local.get("exec:thread") !== undefined) return reading
      // The output's first lines were cut off.
      local.set("exec:thread", id)
      return [{ type: "root", id }, ...reading]
    }
  }
}

export function translateExec(event: Fields, context: Context): Translation {
  const named = textOf(event.thread_id) ?? textOf(fieldsOf(event.item).sender_thread_id)
  const threadId = named ?? context.local.get("exec:thread")
  if (threadId === undefined) return { threadId: null, signals: [] }
  const reading = read(event, threadId, context)
  return reading instanceof WrongShape
    ? { threadId, ...skippedFrame(String(event.type), reading) }
    : { threadId, signals: reading }
}
