// The conversation with one app-server, whatever carries it: frames in and out, requests both ways, and the handshake.

import type { Connection, FrameTag, RequestRejected, Rollcall } from "@agent-rollcall/core"
import {
  Answers,
  fieldsOf,
  guardOnFrame,
  Intake,
  isRecord,
  JsonRpc,
  parseJson,
  type RpcMessage,
} from "@agent-rollcall/core/adapter"
import { backoff } from "@agent-rollcall/core/internal"
import { OVERLOADED } from "../control/ask.ts"
import { summaryOf, waitReasonOf } from "../requests.ts"
import type { CodexOptions } from "./options.ts"
import { replyTo } from "./replies.ts"

const MOST_ATTEMPTS = 10
const DELTA = /^\{"method":"[\w/]+[dD]elta","params":/

const retryAfter = ({ code }: RequestRejected, attempt: number): number | null =>
  code === OVERLOADED && attempt < MOST_ATTEMPTS ? backoff(attempt, 50, 4000) : null

export interface Transport {
  readonly write: (line: string) => void
  /** Hides this transport's secrets in text that came from the other end. */
  readonly mask: (text: string) => string
}

export class Peer {
  readonly rpc: JsonRpc
  readonly answers: Answers
  readonly intake: Intake
  readonly #connection: Connection
  readonly #options: CodexOptions
  readonly #show: (frame: unknown, tag: FrameTag) => void

  constructor(rollcall: Rollcall, connection: Connection, options: CodexOptions, { write, mask }: Transport) {
    this.#connection = connection
    this.#options = options
    this.#show = guardOnFrame(connection, options.onFrame)
    this.answers = new Answers(rollcall, connection, options.onRequest)
    this.intake = new Intake(rollcall.clock, connection)
    this.rpc = new JsonRpc({
      provider: "codex",
      clock: this.intake.clock,
      timeoutMs: options.requestTimeoutMs,
      isBare: true,
      retryAfter,
      mask,
      send(line) {
        write(line)
        connection.sent(line)
      },
    })
  }

  async shakeHands(): Promise<void> {
    const { clientInfo = { name: "agent-rollcall", version: "1" }, capabilities } = this.#options
    await this.rpc.request("initialize", { clientInfo, capabilities: { experimentalApi: true, ...capabilities } })
    this.rpc.notify("initialized")
  }

  receive(line: string, number?: number): void {
    if (this.#options.onFrame === undefined && DELTA.test(line)) return void this.#connection.push(line, number)
    const frame = parseJson(line)
    // The connection says what is wrong with it.
    if (!isRecord(frame)) return void this.#connection.push(line, number)
    const message = this.rpc.take(frame)
    const tag = this.#connection.push(frame, number)
    if (message !== undefined) this.#serve(message, tag)
    this.#show(frame, tag)
  }

  #serve({ id, method, params }: RpcMessage, tag: FrameTag): void {
    const fields = fieldsOf(params)
    if (method === "serverRequest/resolved") this.answers.withdraw(String(fields.requestId))
    if (id === undefined) return
    const kind = waitReasonOf(method) ?? "other"
    const asked = { provider: "codex", kind, summary: summaryOf(fields) ?? null, method, params } as const
    this.answers.ask(String(id), asked, tag, (answer) => this.rpc.reply(id, replyTo(method, fields, answer)))
  }
}
