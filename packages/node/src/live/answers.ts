import type { Connection, FrameTag, Rollcall } from "@agent-rollcall/core"
import { isRecord, messageOf } from "@agent-rollcall/core/adapter"
import type { AgentRequest, Answer, ClientOptions } from "./client.ts"

/** What a client knows of a request from its frame alone. */
export type Asked = Pick<AgentRequest, "provider" | "kind" | "summary" | "method" | "params">

const isAnswer = (value: unknown): value is Answer =>
  value === "allow" || value === "deny" || (isRecord(value) && "raw" in value)

/** The provider's requests that the app has yet to answer. None is left hanging, and none is granted by default. */
export class Answers {
  readonly #open = new Map<string, AbortController>()
  readonly #rollcall: Rollcall
  readonly #connection: Connection
  readonly #handler: ClientOptions["onRequest"]

  constructor(rollcall: Rollcall, connection: Connection, handler: ClientOptions["onRequest"]) {
    this.#rollcall = rollcall
    this.#connection = connection
    this.#handler = handler
  }

  /** Calls `reply` once, unless the request is withdrawn first. A repeat of an open request is ignored. */
  ask(id: string, asked: Asked, { subagentId, rootId }: FrameTag, reply: (answer: Answer) => void): void {
    if (this.#open.has(id)) return
    const controller = new AbortController()
    this.#open.set(id, controller)
    const subagent = subagentId === null ? null : (this.#rollcall.get(subagentId) ?? null)
    const { signal } = controller
    const fail = (error: unknown): Answer => {
      if (!signal.aborted) this.#connection.warn("listener_failed", `A request is denied: ${messageOf(error)}`)
      return "deny"
    }
    void this.#decide({ ...asked, subagent, rootId: subagent?.rootId ?? rootId, signal })
      .catch(fail)
      .then((answer) => {
        if (signal.aborted) return
        this.#open.delete(id)
        try {
          reply(answer)
        } catch (error) {
          reply(fail(error))
        }
      })
  }

  async #decide(request: AgentRequest): Promise<Answer> {
    const answer: unknown = this.#handler === undefined ? "deny" : await this.#handler(request)
    if (isAnswer(answer)) return answer
    throw new TypeError('onRequest must give "allow", "deny" or { raw }.')
  }

  withdraw(id: string): void {
    this.#open.get(id)?.abort()
    this.#open.delete(id)
  }

  withdrawAll(): void {
    for (const id of this.#open.keys()) this.withdraw(id)
  }
}
