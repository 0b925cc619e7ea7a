// A few frames of every wire that we know, so that any adapter's `detect` is tried on the others with no set-up.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"

interface Wire {
  readonly name: string
  /** Judged loosely, so that an adapter for a fork or an imitation of the wire may claim it too. */
  readonly resembles: (frame: Fields) => boolean
  /** Only frames that show whose they are. Two providers may well share a bare `{ "type": "agent_start" }`. */
  readonly frames: ReadonlyArray<Fields>
}

const kindOf = ({ method, type }: Fields): string => textOf(method) ?? textOf(type) ?? ""
const notice = (method: string, params: Fields): Fields => ({ jsonrpc: "2.0", method, params })
const answer = (result: Fields): Fields => ({ jsonrpc: "2.0", id: 1, result })

const ID = "0b5f6c1e-7d2a-4c39-8e41-5a9f3b7c2d10"
const timestamp = "2026-01-01T00:00:00.000Z"
const turn = { threadId: ID, turn: { id: "turn-1", items: [], status: "inProgress", error: null } }
const ofClaude = { session_id: ID, uuid: ID }
const ofCopilot = { id: ID, timestamp, parentId: null }
const copilotEvents = [
  {
    type: "session.start",
    data: { sessionId: ID, producer: "copilot-agent", copilotVersion: "1.0.102" },
    ...ofCopilot,
  },
  { type: "subagent.started", data: { toolCallId: "call_1", agentName: "explore" }, agentId: ID, ...ofCopilot },
  { type: "session.idle", data: {}, ephemeral: true, ...ofCopilot },
]
const durable = { aggregateID: "ses_1", seq: 0, version: 1 }
const piCall = { toolCallId: "call_1", toolName: "subagent" }

const WIRES: ReadonlyArray<Wire> = [
  {
    name: "Codex",
    resembles: (frame) =>
      /^(?:thread|turn|item)[/.]/.test(kindOf(frame)) || "codexHome" in frame || isRecord(frame.thread),
    frames: [
      { id: 1, result: { userAgent: "app/0.177.3", codexHome: "/demo/.codex", platformFamily: "unix" } },
      { method: "thread/started", params: { thread: { id: ID, parentThreadId: null } }, emittedAtMs: 1 },
      { method: "turn/started", params: turn, emittedAtMs: 2 },
      { type: "thread.started", thread_id: ID },
    ],
  },
  {
    name: "Claude Code",
    resembles: (frame) => "session_id" in frame && /^(?:system|assistant|user|stream_event)$/.test(kindOf(frame)),
    frames: [
      { type: "system", subtype: "init", permissionMode: "default", claude_code_version: "2.1.358", ...ofClaude },
      { type: "system", subtype: "task_started", task_id: "a1", tool_use_id: "toolu_1", ...ofClaude },
      { type: "assistant", message: { id: "msg_1", content: [] }, parent_tool_use_id: null, ...ofClaude },
      { type: "result", subtype: "success", is_error: false, total_cost_usd: 0.01, modelUsage: {}, ...ofClaude },
    ],
  },
  {
    // One adapter may read both versions.
    name: "OpenCode",
    resembles: (frame) =>
      /^(?:server|session|message)\./.test(kindOf(frame)) &&
      (isRecord(frame.properties) || "sessionID" in fieldsOf(frame.data)),
    frames: [
      { id: "evt_1", type: "server.connected", properties: {} },
      { id: "evt_2", type: "session.created", properties: { sessionID: "ses_1", info: { id: "ses_1" } } },
      { id: "evt_3", type: "session.status", properties: { sessionID: "ses_1", status: { type: "busy" } } },
      { id: "evt_1", type: "server.connected", data: {} },
      { id: "evt_2", created: 1, type: "session.created", data: { sessionID: "ses_1", version: "2.2.5" }, durable },
      { id: "evt_3", created: 2, type: "session.execution.started", data: { sessionID: "ses_1" }, durable },
    ],
  },
  {
    name: "an ACP agent",
    resembles: (frame) => kindOf(frame).startsWith("session/") || "agentCapabilities" in frame,
    frames: [
      answer({ protocolVersion: 1, agentCapabilities: { loadSession: true }, authMethods: [] }),
      notice("session/update", { sessionId: ID, update: { sessionUpdate: "tool_call", toolCallId: "call_1" } }),
      { ...notice("session/request_permission", { sessionId: ID, toolCall: {}, options: [] }), id: 0 },
    ],
  },
  {
    name: "Copilot CLI",
    resembles: (frame) => kindOf(frame).includes(".") && isRecord(frame.data) && "parentId" in frame,
    frames: [
      answer({ ok: true, protocolVersion: 3, version: "1.0.102" }),
      notice("session.lifecycle", { type: "session.created", sessionId: ID }),
      ...copilotEvents.map((event) => notice("session.event", { sessionId: ID, event })),
      ...copilotEvents,
    ],
  },
  {
    name: "Pi",
    resembles: (frame) => kindOf(frame).startsWith("tool_execution_") || "assistantMessageEvent" in frame,
    frames: [
      { id: "1", type: "response", command: "get_state", success: true, data: { sessionId: ID, thinkingLevel: "off" } },
      { type: "message_update", assistantMessageEvent: { type: "text_delta", contentIndex: 0, delta: "Hi" } },
      { type: "tool_execution_start", ...piCall, args: { agent: "scout", task: "Look." } },
      { type: "tool_execution_end", ...piCall, result: { content: [], details: { results: [] } }, isError: false },
    ],
  },
  {
    // Its other frames are Claude Code's in form.
    name: "Qwen Code's stream-json",
    resembles: (frame) => "qwen_code_version" in frame,
    frames: [{ type: "system", subtype: "init", permission_mode: "default", qwen_code_version: "0.24.4", ...ofClaude }],
  },
  {
    name: "Gemini CLI's stream-json",
    resembles: (frame) => "tool_id" in frame || (frame.type === "init" && "session_id" in frame),
    frames: [
      { type: "init", timestamp, session_id: ID, model: "gemini-2.5-pro" },
      { type: "tool_use", timestamp, tool_name: "invoke_agent", tool_id: "call_1", parameters: {} },
      { type: "result", timestamp, status: "success", stats: { total_tokens: 1, models: {} } },
    ],
  },
]

/** A frame, and what it wraps: an app may put an envelope of its own around a provider's frames. */
const layersOf = (value: unknown, depth = 2): Array<Fields> =>
  isRecord(value)
    ? [value, ...(depth > 0 ? Object.values(value).flatMap((part) => layersOf(part, depth - 1)) : [])]
    : []

/** A frame that an adapter must not claim, and whose it is. */
export interface ForeignFrame {
  readonly wire: string
  readonly frame: unknown
}

/** The samples of every wire but the adapter's own, which its recordings tell: its name may be anything. */
export function foreignTo(ownFrames: ReadonlyArray<unknown>): Array<ForeignFrame> {
  const layers = ownFrames.flatMap((frame) => layersOf(frame))
  const others = WIRES.filter(({ resembles }) => !layers.some(resembles))
  // A wire that is new to us may use a word such as "result" for a frame of its own.
  const sharedKinds = new Set(others.length === WIRES.length ? ownFrames.map((frame) => kindOf(fieldsOf(frame))) : [])
  sharedKinds.delete("")
  return others.flatMap(({ name, frames }) =>
    frames.filter((frame) => !sharedKinds.has(kindOf(frame))).map((frame) => ({ wire: name, frame })),
  )
}
