// The conversation with one agent: frames in and out, and requests both ways.

import type { Connection, ConnectionClosed, FrameTag, Rollcall } from "@agent-rollcall/core"
import { Answers, Intake, JsonRpc, type RpcId, type RpcMessage } from "@agent-rollcall/node/adapter"
import { type Fields, fieldsOf, guardOnFrame, isRecord, parseJson, secretMasker } from "@agent-rollcall/core/adapter"
import { acp } from "../adapter.ts"
import { isRpcId, summaryOf, waitReasonOf } from "../requests.ts"
import type { AcpProcessOptions } from "./options.ts"
import { cancellation, replyTo } from "./replies.ts"

export class Peer {
  readonly rpc: JsonRpc
  readonly connection: Connection
  readonly intake: Intake
  closedBy: ConnectionClosed | null = null
  readonly #answers: Answers
  readonly #unanswered = new Map<RpcId, { readonly method: string; readonly sessionId: unknown }>()
  readonly #show: (frame: unknown, tag: FrameTag) => void

  constructor(rollcall: Rollcall, options: AcpProcessOptions, write: (line: string) => void) {
    this.connection = rollcall.attach(acp, { ...options, request: (method, params) => this.request(method, params) })
    this.#show = guardOnFrame(this.connection, options.onFrame)
    this.#answers = new Answers(rollcall, this.connection, options.onRequest)
    this.intake = new Intake(rollcall.clock, this.connection)
    this.rpc = new JsonRpc({
      provider: acp.name,
      clock: this.intake.clock,
      timeoutMs: options.requestTimeoutMs,
      mask: secretMasker(options.env),
      send: (line) => {
        write(line)
        this.connection.sent(line)
      },
    })
  }

  /** `session/cancel` is a notification, and a prompt lasts as long as its turn. */
  async request(method: string, params: Fields): Promise<unknown> {
    if (method !== "session/cancel") {
      return this.rpc.request(method, params, { timeoutMs: method === "session/prompt" ? Infinity : undefined })
    }
    if (this.closedBy !== null) throw this.closedBy
    this.rpc.notify(method, params)
    for (const [id, { sessionId }] of this.#unanswered) if (sessionId === params.sessionId) this.#withdraw(id)
    return undefined
  }

  receive(line: string, number: number): void {
    const frame = parseJson(line)
    // The connection says what is wrong with it.
    if (!isRecord(frame)) return void this.connection.push(line, number)
    const message = this.rpc.take(frame)
    const tag = this.connection.push(frame, number)
    if (message !== undefined) this.#serve(message, tag)
    this.#show(frame, tag)
  }

  end(reason: ConnectionClosed): void {
    this.closedBy ??= reason
    this.rpc.close(reason)
    this.#answers.withdrawAll()
    this.#unanswered.clear()
    this.connection.end("process_exited", { detail: reason.message, exit: reason.exit })
  }

  #withdraw(id: RpcId): void {
    const request = this.#unanswered.get(id)
    if (request === undefined) return
    this.#unanswered.delete(id)
    this.#answers.withdraw(JSON.stringify(id))
    this.rpc.reply(id, cancellation(request.method))
  }

  #serve({ id, method, params }: RpcMessage, tag: FrameTag): void {
    const fields = fieldsOf(params)
    if (method === "$/cancel_request" && isRpcId(fields.requestId)) this.#withdraw(fields.requestId)
    if (id === undefined) return
    this.#unanswered.set(id, { method, sessionId: fields.sessionId })
    const kind = waitReasonOf(method) ?? "other"
    const asked = { provider: acp.name, kind, summary: summaryOf(fields), method, params } as const
    this.#answers.ask(JSON.stringify(id), asked, tag, (answer) => {
      this.#unanswered.delete(id)
      this.rpc.reply(id, replyTo(method, fields, answer))
    })
  }
}
