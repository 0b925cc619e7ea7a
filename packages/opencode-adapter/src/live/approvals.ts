// Puts permissions and questions to the app, and sends its answers.

import { type FrameTag, RequestRejected } from "@agent-rollcall/core"
import { type Fields, fieldsOf, isRecord, messageOf, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import type { Answer } from "@agent-rollcall/node"
import type { LiveClient } from "@agent-rollcall/node/adapter"
import { ANSWERS, type Event, REQUESTS, summaryOf } from "../events.ts"
import { Asked } from "../wire.ts"

const checkAsked = shapeChecker(Asked)

function replyOf(kind: "approval" | "input", requestId: string, answer: Answer): readonly [string, Fields] {
  const path = `/${kind === "approval" ? "permission" : "question"}/${encodeURIComponent(requestId)}`
  if (typeof answer === "object") {
    if (isRecord(answer.raw)) return [`POST ${path}/reply`, answer.raw]
    throw new TypeError("A raw answer to opencode must be an object.")
  }
  // "allow" answers no question.
  if (kind === "input") return [`POST ${path}/reject`, {}]
  return [`POST ${path}/reply`, { reply: answer === "allow" ? "once" : "reject" }]
}

interface Parts {
  readonly live: LiveClient
  readonly send: (method: string, params: Fields, sessionId: string) => Promise<unknown>
  /** Catching up finds a request whose answer was lost, and asks it again. */
  readonly reconnect: (cause: string) => void
}

export class Approvals {
  /** The session of each request that OpenCode still waits on. */
  readonly #open = new Map<string, string>()
  readonly #parts: Parts

  constructor(parts: Parts) {
    this.#parts = parts
  }

  take({ type, properties }: Event, tag: FrameTag): void {
    if (ANSWERS.includes(type)) return this.#withdraw(textOf(properties.requestID) ?? "")
    if (type === "session.status" && fieldsOf(properties.status).type === "idle") {
      for (const [id, session] of this.#open) if (session === properties.sessionID) this.#withdraw(id)
    }
    const kind = REQUESTS.get(type)
    if (kind === undefined) return
    const asked = checkAsked(properties)
    if (asked instanceof WrongShape || this.#open.has(asked.id)) return
    this.#open.set(asked.id, asked.sessionID)
    const request = { provider: "opencode", kind, summary: summaryOf(asked), method: type, params: properties }
    this.#parts.live.answers.ask(asked.id, request, tag, (answer) => this.#reply(kind, asked, answer))
  }

  /** For when the client has withdrawn them all. */
  forgetAll(): void {
    this.#open.clear()
  }

  #withdraw(id: string): void {
    this.#open.delete(id)
    this.#parts.live.answers.withdraw(id)
  }

  #reply(kind: "approval" | "input", asked: Asked, answer: Answer): void {
    const { send, live, reconnect } = this.#parts
    send(...replyOf(kind, asked.id, answer), asked.sessionID).catch((error) => {
      if (!this.#open.has(asked.id)) return
      if (!(error instanceof RequestRejected)) return reconnect(messageOf(error))
      // Someone else has answered.
      if (error.code === 404) return
      live.connection.warn("listener_failed", `An answer was not taken: ${error.message}`)
      if (answer !== "deny") this.#reply(kind, asked, "deny")
    })
  }
}
