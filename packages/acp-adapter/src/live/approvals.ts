// Puts an agent's requests to the app, and says what yes and no look like for each.

import type { Answer } from "@agent-rollcall/node"
import type { FrameTag } from "@agent-rollcall/core"
import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { LiveClient, RpcId, RpcMessage, RpcReply } from "@agent-rollcall/node/adapter"
import { isRpcId, summaryOf, waitReasonOf } from "../requests.ts"

const METHOD_NOT_FOUND = -32601
const CANCELLED = -32800

const NOT_SERVED: RpcReply = { error: { code: METHOD_NOT_FOUND, message: "The client does not serve this request." } }

/** The answer that ACP demands for an open request of a cancelled session. */
function cancellation(method: string): RpcReply {
  const reason = waitReasonOf(method)
  if (reason === undefined) return { error: { code: CANCELLED, message: "The request was cancelled." } }
  return { result: reason === "approval" ? { outcome: { outcome: "cancelled" } } : { action: "cancel" } }
}

/** Throws if the answer does not fit the request. A denial always fits. Neither ever picks a lasting option. */
function replyTo(method: string, { options }: Fields, answer: Answer): RpcReply {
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
  return reason === "input" ? { result: { action: "decline" } } : NOT_SERVED
}

interface Unanswered {
  readonly method: string
  readonly sessionId: unknown
  /** The child that asked through its root's session. */
  readonly childId: string | null
}

/** ACP wants an answer also to a request that is withdrawn. */
export class Approvals {
  readonly #live: LiveClient
  readonly #privateRequests: ReadonlyArray<string>
  readonly #unanswered = new Map<RpcId, Unanswered>()

  constructor(live: LiveClient, privateRequests: ReadonlyArray<string>) {
    this.#live = live
    this.#privateRequests = privateRequests
  }

  serve({ id, method, params }: RpcMessage, tag: FrameTag): void {
    const fields = fieldsOf(params)
    if (method === "$/cancel_request" && isRpcId(fields.requestId)) this.#cancel(fields.requestId)
    if (id === undefined) return
    if (this.#privateRequests.includes(method)) return this.#live.rpc.reply(id, NOT_SERVED)
    const { sessionId } = fields
    const childId = this.#live.roots.has(textOf(sessionId) ?? "") ? tag.subagentId : null
    this.#unanswered.set(id, { method, sessionId, childId })
    const kind = waitReasonOf(method) ?? "other"
    const asked = { provider: "acp", kind, summary: summaryOf(fields), method, params } as const
    this.#live.answers.ask(JSON.stringify(id), asked, tag, (answer) => {
      this.#unanswered.delete(id)
      this.#live.rpc.reply(id, replyTo(method, fields, answer))
    })
  }

  cancelAllOf(session: unknown): void {
    for (const [id, { sessionId }] of this.#unanswered) if (sessionId === session) this.#cancel(id)
  }

  /** No `session/cancel` names a child that asked through its root, so its end withdraws its requests. */
  cancelThoseOf(isStopped: (childId: string) => boolean): void {
    for (const [id, { childId }] of this.#unanswered) if (childId !== null && isStopped(childId)) this.#cancel(id)
  }

  #cancel(id: RpcId): void {
    const request = this.#unanswered.get(id)
    if (request === undefined) return
    this.#unanswered.delete(id)
    this.#live.answers.withdraw(JSON.stringify(id))
    this.#live.rpc.reply(id, cancellation(request.method))
  }
}
