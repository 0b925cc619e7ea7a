// What Copilot asks of its client, and what yes and no look like. Some requests are JSON-RPC's, and others are events
// that are answered by a request of ours.

import type { FrameTag } from "@agent-rollcall/core"
import { type Fields, fieldsOf, messageOf, textOf } from "@agent-rollcall/core/adapter"
import type { Answer } from "@agent-rollcall/node"
import type { Asked, LiveClient, RpcMessage } from "@agent-rollcall/node/adapter"
import { summaryOf } from "../items.ts"
import type { Event } from "../envelope.ts"

interface Replies {
  readonly kind: Asked["kind"]
  /** Absent where a yes is no answer. */
  readonly allow?: unknown
  readonly deny?: unknown
}

const DECLINED = "The client declined this request."
const METHOD_NOT_FOUND = -32601

const BY_EVENT = new Map<string, Replies & { readonly method: string }>([
  [
    "permission.requested",
    {
      method: "session.permissions.handlePendingPermissionRequest",
      kind: "approval",
      allow: { kind: "approve-once" },
      // Without feedback, a rejection also aborts the run.
      deny: { kind: "reject", feedback: DECLINED },
    },
  ],
  [
    "elicitation.requested",
    { method: "session.ui.handlePendingElicitation", kind: "input", deny: { action: "decline" } },
  ],
  [
    "external_tool.requested",
    {
      method: "session.tools.handlePendingToolCall",
      kind: "other",
      deny: { textResultForLlm: DECLINED, resultType: "failure", error: DECLINED },
    },
  ],
])

const BY_METHOD = new Map<string, Replies>([
  ["userInput.request", { kind: "input", deny: { answer: DECLINED, wasFreeform: true } }],
  ["exitPlanMode.request", { kind: "approval", allow: { approved: true }, deny: { approved: false } }],
  ["autoModeSwitch.request", { kind: "approval", allow: { response: "yes" }, deny: { response: "no" } }],
])

/** Throws if the answer does not fit the request. A denial always fits. */
function resultOf(method: string, replies: Replies, answer: Answer): unknown {
  if (typeof answer === "object") return answer.raw ?? null
  if (answer === "allow" && !replies.allow) throw new TypeError(`"allow" is no answer to ${method}. Give { raw }.`)
  return replies[answer]
}

const askedOf = (method: string, { kind }: Replies, params: Fields): Asked => ({
  provider: "copilot",
  kind,
  summary: summaryOf(params) ?? null,
  method,
  params,
})

export function serveRequest({ answers, rpc }: LiveClient, { id, method, params }: RpcMessage, tag: FrameTag): void {
  if (id === undefined) return
  const replies = BY_METHOD.get(method) ?? { kind: "other" }
  answers.ask(`rpc:${id}`, askedOf(method, replies, fieldsOf(params)), tag, (answer) => {
    const result = resultOf(method, replies, answer)
    rpc.reply(id, result === undefined ? { error: { code: METHOD_NOT_FOUND, message: DECLINED } } : { result })
  })
}

export function serveEvent(live: LiveClient, sessionId: string, { type, data }: Event, tag: FrameTag): void {
  const fields = fieldsOf(data)
  const requestId = textOf(fields.requestId)
  if (requestId === undefined) return
  if (type.endsWith(".completed")) live.answers.withdraw(requestId)
  const replies = BY_EVENT.get(type)
  if (replies === undefined || fields.resolvedByHook === true) return
  live.answers.ask(requestId, askedOf(type, replies, fields), tag, (answer) => {
    const result = resultOf(type, replies, answer)
    live.rpc.request(replies.method, { sessionId, requestId, result }).catch((error) => {
      if (!live.hasEnded) live.connection.warn("request_failed", `An answer to ${type} failed: ${messageOf(error)}`)
    })
  })
}
