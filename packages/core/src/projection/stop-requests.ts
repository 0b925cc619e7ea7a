// The requests of one Stop, in order. A provider's client encodes and writes each, so thousands are spread over turns
// of the event loop.

import type { Clock } from "../clock.ts"

export const REQUESTS_PER_TURN = 250

export class Requests {
  readonly #clock: Clock
  readonly #onAllSent: () => void
  readonly #waiting: Array<() => void> = []
  #room = REQUESTS_PER_TURN
  #cancelTurn: (() => void) | null = null

  constructor(clock: Clock, onAllSent: () => void) {
    this.#clock = clock
    this.#onAllSent = onAllSent
  }

  get areWaiting(): boolean {
    return this.#waiting.length > 0
  }

  /** Whether `add` would send at once. */
  get haveRoom(): boolean {
    return this.#room > 0 && !this.areWaiting
  }

  add(send: () => void): void {
    if (this.haveRoom) {
      this.#room--
      return send()
    }
    this.#waiting.push(send)
    this.#awaitTurn()
  }

  /** For a Stop that is out of time: whoever was noted as asked is asked. */
  sendAll(): void {
    this.#send(Infinity)
  }

  /** An app's own clock may stand still, or may be moved to a deadline with no turn of the loop. So either will do. */
  #awaitTurn(): void {
    if (this.#cancelTurn !== null) return
    const onTurn = (): void => {
      this.#send(REQUESTS_PER_TURN)
      if (this.areWaiting) this.#awaitTurn()
      else this.#onAllSent()
    }
    const timer = setTimeout(onTurn, 0)
    const cancel = this.#clock.after(0, onTurn)
    this.#cancelTurn = () => {
      clearTimeout(timer)
      cancel()
    }
  }

  #send(most: number): void {
    this.#cancelTurn?.()
    this.#cancelTurn = null
    for (this.#room = most; this.#room > 0 && this.areWaiting;) {
      this.#room--
      this.#waiting.shift()?.()
    }
  }
}
