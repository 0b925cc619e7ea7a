// Copilot queues a prompt behind the present turn, and drops it unannounced if that turn is aborted. This follows each
// prompt of one session until its own turn shows, so that the end of another turn is not taken for its own.

import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { LiveClient } from "@agent-rollcall/node/adapter"
import type { Event } from "../wire.ts"

interface Queued {
  readonly release: () => void
  /** The turn before it is being aborted, or has failed. */
  isDoomed: boolean
}

export class Prompts {
  readonly #live: LiveClient
  readonly #sessionId: string
  /** By the id of the message. */
  readonly #queued = new Map<unknown, Queued>()
  #latestShown: unknown
  #error: string | undefined
  #hasDropped = false
  #aborting: Promise<unknown> | undefined
  #sending: Promise<unknown> | undefined

  constructor(live: LiveClient, sessionId: string) {
    this.#live = live
    this.#sessionId = sessionId
  }

  /** A prompt that is sent while an abort is under way would be dropped with the queue. */
  holdFor(abort: Promise<unknown>): void {
    this.#aborting = abort.catch(() => {})
  }

  send(prompt: string, setQueued: (isQueued: boolean) => void): Promise<unknown> {
    setQueued(true)
    const onResult = (result: unknown): void => {
      const { messageId } = fieldsOf(result)
      if (messageId === this.#latestShown) setQueued(false)
      else this.#queued.set(messageId, { release: () => setQueued(false), isDoomed: false })
    }
    const params = { sessionId: this.#sessionId, prompt }
    this.#sending = Promise.resolve(this.#aborting).then(() =>
      this.#live.rpc.request("session.send", params, { onResult }),
    )
    return this.#sending
  }

  async interrupt(): Promise<void> {
    // One that overtook the prompt would find no turn to end.
    await this.#sending?.catch(() => {})
    await this.#live.rpc.request("session.interruptMainTurn", { sessionId: this.#sessionId })
  }

  /** For each event of the root, before the tree has it. */
  before({ type, data }: Event): void {
    const id = this.#sessionId
    const { delivery, message } = fieldsOf(data)
    if (type === "session.error" || type === "assistant.turn_start") this.#error = textOf(message)
    if (type === "abort" || type === "session.error") {
      for (const prompt of this.#queued.values()) prompt.isDoomed = true
    }
    // No event ends the turn before a queued prompt. Ended together with this one's start, its sender would miss that.
    if (type === "user.message" && delivery === "queued") {
      const error = this.#error
      this.#live.connection.signal([
        { type: "report", id, status: error === undefined ? "completed" : "failed", error },
        { type: "expect", id },
      ])
    }
    const dropped = type === "assistant.idle" ? [...this.#queued].filter(([, { isDoomed }]) => isDoomed) : []
    for (const [messageId] of dropped) this.#release(messageId)
    this.#hasDropped = dropped.length > 0
  }

  /** For the same events, once the tree has taken them. */
  after({ type, data }: Event): void {
    const id = this.#sessionId
    const { signal } = this.#live.connection
    if (type === "user.message") this.#release((this.#latestShown = fieldsOf(data).messageId))
    if (this.#hasDropped) signal([{ type: "report", id, status: "interrupted", ifOpen: true }])
    if (type === "assistant.idle" && this.#queued.size > 0) signal([{ type: "active", id }])
  }

  #release(messageId: unknown): void {
    this.#queued.get(messageId)?.release()
    this.#queued.delete(messageId)
  }
}
