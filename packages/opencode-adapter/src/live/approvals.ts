// Puts permissions and questions to the app, and sends its answers.

import { type FrameTag, RequestRejected } from "@agent-rollcall/core"
import { type Fields, isRecord, messageOf } from "@agent-rollcall/core/adapter"
import type { Answer } from "@agent-rollcall/node"
import type { LiveClient } from "@agent-rollcall/node/adapter"

/** A request of OpenCode's, and the routes that answer it. */
export interface Asking {
  readonly id: string
  readonly sessionId: string
  readonly kind: "approval" | "input"
  readonly summary: string | null
  readonly method: string
  readonly params: Fields
  /** The route that takes a raw answer. */
  readonly reply: string
  readonly allow: readonly [method: string, params: Fields]
  readonly deny: readonly [method: string, params: Fields]
}

function replyOf(asking: Asking, answer: Answer): readonly [string, Fields] {
  if (typeof answer !== "object") return asking[answer]
  if (isRecord(answer.raw)) return [asking.reply, answer.raw]
  throw new TypeError("A raw answer to opencode must be an object.")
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

  ask(asking: Asking, tag: FrameTag): void {
    const { id, sessionId, kind, summary, method, params } = asking
    if (this.#open.has(id)) return
    this.#open.set(id, sessionId)
    const request = { provider: "opencode", kind, summary, method, params }
    this.#parts.live.answers.ask(id, request, tag, (answer) => this.#reply(asking, answer))
  }

  /** For a session whose run has ended. */
  withdrawAllOf(sessionId: unknown): void {
    for (const [id, session] of this.#open) if (session === sessionId) this.withdraw(id)
  }

  /** For when the client has withdrawn them all. */
  forgetAll(): void {
    this.#open.clear()
  }

  withdraw(id: string): void {
    this.#open.delete(id)
    this.#parts.live.answers.withdraw(id)
  }

  #reply(asking: Asking, answer: Answer): void {
    const { send, live, reconnect } = this.#parts
    send(...replyOf(asking, answer), asking.sessionId).catch((error) => {
      if (!this.#open.has(asking.id)) return
      if (!(error instanceof RequestRejected)) return reconnect(messageOf(error))
      // Someone else has answered.
      if (error.code === 404 || error.code === 409) return
      live.connection.warn("listener_failed", `An answer was not taken: ${error.message}`)
      if (answer !== "deny") this.#reply(asking, "deny")
    })
  }
}
