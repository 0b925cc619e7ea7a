// What Codex asks of its client, and what yes and no look like for each kind of request.

import type { Answer } from "@agent-rollcall/node"
import type { FrameTag } from "@agent-rollcall/core"
import { type Fields, fieldsOf, type Memory, textOf } from "@agent-rollcall/core/adapter"
import { asText } from "@agent-rollcall/core/internal"
import type { LiveClient, RpcMessage, RpcReply } from "@agent-rollcall/node/adapter"
import { summaryOf, waitReasonOf } from "../requests.ts"
import type { Ownership } from "./ownership.ts"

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
function replyTo(method: string, params: Fields, answer: Answer): RpcReply {
  if (typeof answer === "object") return { result: answer.raw ?? null }
  const replies = REPLIES.get(method)
  if (answer === "deny") {
    return replies ? { result: replies.deny } : { error: { code: METHOD_NOT_FOUND, message: DECLINED } }
  }
  if (replies?.allow === undefined) throw new TypeError(`"allow" is no answer to ${method}. Give { raw }.`)
  return { result: replies.allow(params) }
}

/** Puts a request to the app. With an `ownership`, only one that is this client's. */
export function serve(
  { answers, rpc }: LiveClient,
  local: Memory,
  ownership: Ownership | undefined,
  { id, method, params }: RpcMessage,
  tag: FrameTag,
): void {
  const fields = fieldsOf(params)
  if (method === "serverRequest/resolved") {
    ownership?.withdraw(asText(fields.requestId))
    answers.withdraw(asText(fields.requestId))
  }
  if (id === undefined) return
  const kind = waitReasonOf(method) ?? "other"
  const asked = { provider: "codex", kind, summary: summaryOf(fields, local) ?? null, method, params } as const
  // The login is the whole server's, and the first answer counts: a refusal would fail the app that holds it.
  const mayRefuse = ownership === undefined || !method.startsWith("account/")
  const ask = (rootId: string | null): void =>
    answers.ask(String(id), asked, { ...tag, rootId }, (answer) => {
      if (mayRefuse || answer !== "deny") rpc.reply(id, replyTo(method, fields, answer))
    })
  const threadId = textOf(fields.threadId) ?? textOf(fields.conversationId)
  if (ownership === undefined || threadId === undefined) ask(tag.rootId)
  else ownership.claim(String(id), threadId, (rootId) => ask(tag.rootId ?? rootId))
}
