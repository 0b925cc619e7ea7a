// A turn's fatal `error` comes a moment before its `turn/completed`. A prompt that is sent in between joins that turn,
// and is never answered.

import type { Clock } from "@agent-rollcall/core"
import { type Fields, textOf } from "@agent-rollcall/core/adapter"

const LONGEST_WAIT_MS = 5000

export class FailingTurns {
  readonly #clock: Clock
  /** By thread: those who wait for the turn to be over. */
  readonly #waiting = new Map<string, Array<() => void>>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  hear(method: string, { threadId, willRetry }: Fields): void {
    const id = textOf(threadId)
    if (id === undefined) return
    if (method === "turn/completed" || method === "turn/started") this.#release(id)
    else if (method === "error" && willRetry === false && !this.#waiting.has(id)) this.#waiting.set(id, [])
  }

  /** Undefined if there is nothing to wait for. */
  untilOver(threadId: string): Promise<void> | undefined {
    const waiting = this.#waiting.get(threadId)
    if (waiting === undefined) return undefined
    return new Promise((resolve) => {
      const cancel = this.#clock.after(LONGEST_WAIT_MS, () => this.#release(threadId), { keepAlive: true })
      waiting.push(cancel, resolve)
    })
  }

  releaseAll(): void {
    for (const id of this.#waiting.keys()) this.#release(id)
  }

  #release(threadId: string): void {
    for (const wake of this.#waiting.get(threadId) ?? []) wake()
    this.#waiting.delete(threadId)
  }
}
