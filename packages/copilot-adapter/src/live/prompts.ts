// Copilot queues a prompt behind the present turn, and drops it unannounced if that turn is aborted. This follows each
// prompt of one session until its own turn shows, so that the end of another turn is not taken for its own.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { LiveClient } from "@agent-rollcall/node/adapter"
import type { Event } from "../envelope.ts"

const WIND_DOWN_MS = 5000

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
  #isInTurn = false
  /** How many prompts wait for an abort. */
  #held = 0
  readonly #onRest: Array<() => void> = []
  #aborting: Promise<unknown> = Promise.resolve()
  #sending: Promise<unknown> = Promise.resolve()

  constructor(live: LiveClient, sessionId: string) {
    this.#live = live
    this.#sessionId = sessionId
  }

  /**
   * Copilot handles requests side by side. An abort that overtook a prompt would miss it, or drop it before its id is
   * known, and a prompt that overtook an abort would be dropped with the queue. So each waits for the other's answer.
   */
  abort(method: string, params: Fields): Promise<unknown> {
    const answer = this.#sending.then(() => this.#live.rpc.request(method, params))
    this.#aborting = answer.then(
      () => this.#untilAtRest(),
      () => {},
    )
    return answer
  }

  /** The answer comes before the turn has wound down. A prompt that comes in between may never run. */
  #untilAtRest(): Promise<void> | undefined {
    if (!this.#isInTurn) return undefined
    return new Promise((resolve) => {
      const cancel = this.#live.intake.clock.after(WIND_DOWN_MS, resolve)
      this.#onRest.push(cancel, resolve)
    })
  }

  send(prompt: string, setQueued: (isQueued: boolean) => void): Promise<unknown> {
    setQueued(true)
    const onResult = (result: unknown): void => {
      const { messageId } = fieldsOf(result)
      if (messageId === this.#latestShown) setQueued(false)
      else this.#queued.set(messageId, { release: () => setQueued(false), isDoomed: false })
    }
    const params = { sessionId: this.#sessionId, prompt }
    this.#held++
    const answer = this.#aborting.then(() => {
      this.#held--
      return this.#live.rpc.request("session.send", params, { onResult })
    })
    this.#sending = Promise.allSettled([this.#sending, answer]).then(() => {})
    return answer
  }

  /** For each event of the root, before the tree has it. */
  before({ type, data }: Event): void {
    const { delivery, message, aborted } = fieldsOf(data)
    if (type === "session.error" || type === "assistant.turn_start") this.#error = textOf(message)
    if (type === "abort" || type === "session.error") {
      for (const prompt of this.#queued.values()) prompt.isDoomed = true
    }
    // No event ends the turn before a queued prompt. Ended together with this one's start, its sender would miss that.
    if (type === "user.message" && delivery === "queued") this.#handOver(false)
    if (type === "assistant.idle" && this.#held > 0 && this.#isInTurn) this.#handOver(aborted === true)
    if (type === "user.message" || type === "assistant.turn_start") this.#isInTurn = true
    if (type === "assistant.idle") this.#rest()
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

  /** Ends the present turn, in a way that keeps the tree from settling before the next. */
  #handOver(isAborted: boolean): void {
    const [id, error] = [this.#sessionId, this.#error]
    const status = isAborted ? "interrupted" : error === undefined ? "completed" : "failed"
    this.#live.connection.signal([
      { type: "report", id, status, error },
      { type: "expect", id },
    ])
  }

  #rest(): void {
    this.#isInTurn = false
    for (const then of this.#onRest.splice(0)) then()
  }

  #release(messageId: unknown): void {
    this.#queued.get(messageId)?.release()
    this.#queued.delete(messageId)
  }
}
