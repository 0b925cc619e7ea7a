// What yes and no look like for each request of an agent.

import type { Answer } from "@agent-rollcall/node"
import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import type { RpcReply } from "@agent-rollcall/node/adapter"
import { waitReasonOf } from "../requests.ts"

const METHOD_NOT_FOUND = -32601
const CANCELLED = -32800

/** The answer that ACP demands for an open request of a cancelled session. */
export function cancellation(method: string): RpcReply {
  const reason = waitReasonOf(method)
  if (reason === undefined) return { error: { code: CANCELLED, message: "The request was cancelled." } }
  return { result: reason === "approval" ? { outcome: { outcome: "cancelled" } } : { action: "cancel" } }
}

/** Throws if the answer does not fit the request. A denial always fits. Neither ever picks a lasting option. */
export function replyTo(method: string, { options }: Fields, answer: Answer): RpcReply {
  if (typeof answer === "object") return { result: answer.raw ?? null }
  const reason = waitReasonOf(method)
  if (reason === "approval") {
    const wanted = answer === "allow" ? "allow_once" : "reject_once"
    const option = (Array.isArray(options) ? options : []).map(fieldsOf).find(({ kind }) => kind === wanted)
    if (option) return { result: { outcome: { outcome: "selected", optionId: option.optionId } } }
    if (answer === "deny") return cancellation(method)
    throw new TypeError("The agent offers no way to allow this only once. Give { raw }.")
  }
  if (answer === "allow") throw new TypeError(`"allow" is no answer to ${method}. Give { raw }.`)
  if (reason === "input") return { result: { action: "decline" } }
  return { error: { code: METHOD_NOT_FOUND, message: "The client does not serve this request." } }
}
