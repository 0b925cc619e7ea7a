// Events as Copilot sends them, each a millisecond after the one that was made before it.

import { readFileSync } from "node:fs"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { copilot } from "../src/index.ts"

export const ROOT = "session"
let serial = 0

export const event = (type: string, agent: string, data = {}) => ({
  type,
  data,
  agentId: agent === ROOT ? undefined : agent,
  id: `event-${++serial}`,
  timestamp: new Date(1e12 + serial).toISOString(),
  parentId: null,
})

export const spawn = (id: string, more = {}) => [
  event("subagent.started", id, { toolCallId: `call-${id}`, agentDisplayName: id, ...more }),
  event("subagent.configured", id, { model: "m", multiTurn: true }),
]

export const prompt = (id: string, interactionId: string, more = {}) =>
  event("user.message", id, { content: "Go.", interactionId, ...more })

export const stepStart = (id: string, interactionId: string, turnId = "0") =>
  event("assistant.turn_start", id, { turnId, interactionId })

/** One model call that answers. It spends 10 and 1. */
export function answer(id: string, interactionId: string, content: string, more = {}) {
  const { turnId = "0", apiCallId = `api-${serial}`, inputTokens = 10 }: Record<string, string | number> = { ...more }
  return [
    stepStart(id, interactionId, String(turnId)),
    event("assistant.usage", id, { apiCallId, inputTokens, outputTokens: 1, model: "m", ...more }),
    event("assistant.message", id, { messageId: `m-${serial}`, content, turnId, interactionId, apiCallId, ...more }),
    event("assistant.turn_end", id, { turnId }),
  ]
}

export const call = (id: string, toolCallId: string, toolName: string, input: object, content: string) => [
  event("tool.execution_start", id, { toolCallId, toolName, arguments: input, turnId: "0" }),
  event("tool.execution_complete", id, { toolCallId, success: true, result: { content } }),
]

/** What `host.event` says of a task. */
export const transition = (task: object) => ({
  method: "host.event",
  params: {
    scope: { sessionId: ROOT },
    payload: { taskJson: JSON.stringify({ ...task, completedAt: 1e12 + ++serial }) },
  },
})

export function attached(options = {}, settings = {}) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock, ...settings })
  const problems: Array<string> = []
  rollcall.onDiagnostic(({ code, message }) => problems.push(`${code}: ${message}`))
  const connection = rollcall.attach(copilot, options)
  function push(...frames: ReadonlyArray<object | ReadonlyArray<object>>): void {
    for (const frame of frames.flat()) connection.push("method" in frame ? frame : { sessionId: ROOT, event: frame })
  }
  return { clock, rollcall, problems, connection, push }
}

export const RECORDINGS = new URL("../../../recordings/", import.meta.url)

export const framesOf = (name: string) =>
  readFileSync(new URL(`copilot/${name}.jsonl`, RECORDINGS), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
