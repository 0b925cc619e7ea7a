import { type Connection, type FrameTag, isOpen, type Rollcall, type Unsubscribe } from "@agent-rollcall/core"
import { isRecord, messageOf } from "@agent-rollcall/core/adapter"
import type { AgentRequest, Answer, ClientOptions } from "./client.ts"

/** What a client knows of a request from its frame alone. */
export type Asked = Pick<AgentRequest, "provider" | "kind" | "summary" | "method" | "params">

const isAnswer = (value: unknown): value is Answer =>
  value === "allow" || value === "deny" || (isRecord(value) && "raw" in value)

/** A root that has completed, or a child that only seems to have, may still have work under way that asks. */
function onEndOfAsker(rollcall: Rollcall, { subagentId, rootId }: FrameTag, onEnd: () => void): Unsubscribe {
  if (subagentId === null) {
    return rollcall.onTurn(({ rootId: id, status }) => {
      if (id === rootId && !isOpen(status) && status !== "completed") onEnd()
    })
  }
  return rollcall.onChange(({ id, status, inferred }, formerId) => {
    if (formerId === subagentId) subagentId = id
    if (id === subagentId && !isOpen(status) && !(inferred && status === "completed")) onEnd()
  })
}

/** The provider's requests that the app has yet to answer. None is left hanging, and none is granted by default. */
export class Answers {
  readonly #open = new Map<string, AbortController>()
  readonly #rollcall: Rollcall
  readonly #connection: Connection
  readonly #handler: ClientOptions["onRequest"]
  readonly #deniesAtEnd: boolean

  /** With `deniesAtEnd`, a request is also withdrawn, and denied, when the run that made it ends. */
  constructor(
    rollcall: Rollcall,
    connection: Connection,
    handler: ClientOptions["onRequest"],
    options: { readonly deniesAtEnd?: boolean | undefined } = {},
  ) {
    this.#deniesAtEnd = options.deniesAtEnd ?? false
    this.#rollcall = rollcall
    this.#connection = connection
    this.#handler = handler
  }

  /** Calls `reply` once, unless the request is withdrawn first. A repeat of an open request is ignored. */
  ask(id: string, asked: Asked, tag: FrameTag, reply: (answer: Answer) => void): void {
    if (this.#open.has(id)) return
    const { subagentId, rootId } = tag
    const controller = new AbortController()
    this.#open.set(id, controller)
    const subagent = subagentId === null ? null : (this.#rollcall.get(subagentId) ?? null)
    const { signal } = controller
    const deny = (): void => {
      this.withdraw(id)
      reply("deny")
    }
    const stopWatching = this.#deniesAtEnd ? onEndOfAsker(this.#rollcall, tag, deny) : () => {}
    signal.addEventListener("abort", stopWatching)
    const fail = (error: unknown): Answer => {
      if (!signal.aborted) this.#connection.warn("listener_failed", `A request is denied: ${messageOf(error)}`)
      return "deny"
    }
    void this.#decide({ ...asked, subagent, rootId: subagent?.rootId ?? rootId, signal })
      .catch(fail)
      .then((answer) => {
        if (signal.aborted) return
        this.#open.delete(id)
        stopWatching()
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
