// What Codex asks of its client, and what yes and no look like for each kind of request.

import type { Answer } from "@agent-rollcall/node"
import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import type { RpcReply } from "@agent-rollcall/node/adapter"

interface Replies {
  /** Absent where a yes is no answer. */
  readonly allow?: (params: Fields) => unknown
  readonly deny: unknown
}

const DECLINED = "The client declined this request."
const METHOD_NOT_FOUND = -32601

const decision: Replies = { allow: () => ({ decision: "accept" }), deny: { decision: "decline" } }
const review: Replies = {
  allow: () => ({ decision: "approved" }),
  deny: { decision: { denied: { rejection: DECLINED } } },
}

const grant = ({ permissions }: Fields): unknown => ({
  permissions: Object.fromEntries(Object.entries(fieldsOf(permissions)).filter(([, asked]) => asked)),
  scope: "turn",
})

const REPLIES = new Map<string, Replies>([
  ["item/commandExecution/requestApproval", decision],
  ["item/fileChange/requestApproval", decision],
  ["execCommandApproval", review],
  ["applyPatchApproval", review],
  ["item/permissions/requestApproval", { allow: grant, deny: { permissions: {}, scope: "turn" } }],
  ["item/tool/requestUserInput", { deny: { answers: {} } }],
  [
    "mcpServer/elicitation/request",
    {
      allow: ({ mode }) => ({ action: "accept", content: mode === "url" ? null : {}, _meta: null }),
      deny: { action: "decline", content: null, _meta: null },
    },
  ],
  ["item/tool/call", { deny: { contentItems: [{ type: "inputText", text: DECLINED }], success: false } }],
])

/** Throws if the answer does not fit the request. A denial always fits. */
export function replyTo(method: string, params: Fields, answer: Answer): RpcReply {
  if (typeof answer === "object") return { result: answer.raw ?? null }
  const replies = REPLIES.get(method)
  if (answer === "deny") {
    return replies ? { result: replies.deny } : { error: { code: METHOD_NOT_FOUND, message: DECLINED } }
  }
  if (replies?.allow === undefined) throw new TypeError(`"allow" is no answer to ${method}. Give { raw }.`)
  return { result: replies.allow(params) }
}
