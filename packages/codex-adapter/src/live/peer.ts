// The conversation with one app-server, whatever carries it: frames in and out, requests both ways, and the handshake.

import type { Connection, FrameTag, RequestRejected, Rollcall } from "@agent-rollcall/core"
import { Answers, Intake, JsonRpc, type RpcMessage } from "@agent-rollcall/node/adapter"
import {
  type Fields,
  fieldsOf,
  guardOnFrame,
  isRecord,
  type Memory,
  parseJson,
  textOf,
} from "@agent-rollcall/core/adapter"
import { backoff } from "@agent-rollcall/node/internal"
import { OVERLOADED } from "../control/ask.ts"
import { summaryOf, waitReasonOf } from "../requests.ts"
import { FailingTurns } from "./failing-turns.ts"
import type { CodexOptions } from "./options.ts"
import type { Ownership } from "./ownership.ts"
import { replyTo } from "./replies.ts"

const MOST_ATTEMPTS = 10
const DELTA = /^\{"method":"[\w/]+[dD]elta","params":/
const OF_CONNECTION: FrameTag = { owner: "connection", subagentId: null, rootId: null, isRequest: false }

const retryAfter = ({ code }: RequestRejected, attempt: number): number | null =>
  code === OVERLOADED && attempt < MOST_ATTEMPTS ? backoff(attempt, 50, 4000) : null

export interface Transport {
  readonly write: (line: string) => void
  /** Hides this transport's secrets in text that came from the other end. */
  readonly mask: (text: string) => string
  /** Whether other apps may use the same server. */
  readonly isShared?: boolean
}

export class Peer {
  readonly rpc: JsonRpc
  readonly intake: Intake
  readonly failingTurns: FailingTurns
  readonly #connection: Connection
  readonly #options: CodexOptions
  readonly #show: (frame: unknown, tag: FrameTag) => void
  readonly #answers: Answers
  /** Undefined if the server is this client's alone. */
  readonly #ownership: Ownership | undefined
  readonly #local: Memory
  #isAnswerAside = false

  constructor(
    rollcall: Rollcall,
    connection: Connection,
    options: CodexOptions,
    { write, mask }: Transport,
    ownership: Ownership | undefined,
    local: Memory,
  ) {
    this.#local = local
    this.#ownership = ownership
    this.#connection = connection
    this.#options = options
    this.#show = guardOnFrame(connection, options.onFrame)
    this.#answers = new Answers(rollcall, connection, options.onRequest)
    this.intake = new Intake(rollcall.clock, connection)
    this.failingTurns = new FailingTurns(this.intake.clock)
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

  /** The tree does not get the answer, from which it would list a thread that may be another app's. */
  requestAside(method: string, params: Fields): Promise<unknown> {
    return this.rpc.request(method, params, { onResult: () => (this.#isAnswerAside = true) })
  }

  withdrawRequests(): void {
    this.failingTurns.releaseAll()
    this.#ownership?.withdrawAll()
    this.#answers.withdrawAll()
  }

  receive(line: string, number?: number): void {
    if (this.#options.onFrame === undefined && DELTA.test(line)) return void this.#connection.push(line, number)
    const frame = parseJson(line)
    // The connection says what is wrong with it.
    if (!isRecord(frame)) return void this.#connection.push(line, number)
    this.#isAnswerAside = false
    const message = this.rpc.take(frame)
    // Before the tree, whose listeners may send the next prompt.
    if (message !== undefined) this.failingTurns.hear(message.method, fieldsOf(message.params))
    const tag = this.#isAnswerAside ? OF_CONNECTION : this.#connection.push(frame, number)
    if (message !== undefined) this.#serve(message, tag)
    this.#ownership?.reconsider()
    this.#show(frame, tag)
  }

  #serve({ id, method, params }: RpcMessage, tag: FrameTag): void {
    const fields = fieldsOf(params)
    if (method === "serverRequest/resolved") {
      this.#ownership?.withdraw(String(fields.requestId))
      this.#answers.withdraw(String(fields.requestId))
    }
    if (id === undefined) return
    const kind = waitReasonOf(method) ?? "other"
    const asked = { provider: "codex", kind, summary: summaryOf(fields, this.#local) ?? null, method, params } as const
    // The login is the whole server's, and the first answer counts: a refusal would fail the app that holds it.
    const mayRefuse = this.#ownership === undefined || !method.startsWith("account/")
    const ask = (rootId: string | null): void =>
      this.#answers.ask(String(id), asked, { ...tag, rootId }, (answer) => {
        if (mayRefuse || answer !== "deny") this.rpc.reply(id, replyTo(method, fields, answer))
      })
    const threadId = textOf(fields.threadId) ?? textOf(fields.conversationId)
    if (this.#ownership === undefined || threadId === undefined) ask(tag.rootId)
    else this.#ownership.claim(String(id), threadId, (rootId) => ask(tag.rootId ?? rootId))
  }
}
