// Backpressure: who must stop reading while a store is behind.

import type { Rollcall } from "../api.ts"
import type { Link } from "../projection/nodes.ts"
import type { State } from "../projection/state.ts"
import type { Ledger } from "./ledger.ts"

/** Both as multiples of `limits.uncommitted`. */
const DELEGATED_ROOM = 5
const OVERFLOW = 10

/** For a reader of files: resolves once a full store has room, or is undefined if it has now. A store's failure is told elsewhere. */
export const roomIn = (rollcall: Rollcall): Promise<void> | undefined =>
  rollcall.isFull() ? rollcall.flush().catch(() => {}) : undefined

export class Pace {
  readonly #state: State
  readonly #ledger: Ledger
  readonly #paused = new Map<Link, () => void>()
  /** What came in during a Stop, which no connection could be paused for. */
  #excused = 0
  #lastSize = 0

  constructor(state: State, ledger: Ledger) {
    this.#state = state
    this.#ledger = ledger
  }

  /** It is asked after each change. */
  get isOverflowing(): boolean {
    const { size } = this.#ledger
    if (this.#state.stops.size > 0) this.#excused += Math.max(0, size - this.#lastSize)
    this.#excused = Math.min(this.#excused, size)
    this.#lastSize = size
    return size - this.#excused > this.#state.limits.uncommitted * OVERFLOW
  }

  room(link: Link): Promise<void> | undefined {
    return this.#mayRead(link) ? undefined : new Promise((resolve) => this.#paused.set(link, resolve))
  }

  /** Lets this connection, or all, read on if they may. */
  resume(only?: Link): void {
    for (const link of only === undefined ? this.#paused.keys() : [only]) {
      if (!this.#mayRead(link)) continue
      this.#paused.get(link)?.()
      this.#paused.delete(link)
    }
  }

  /** A budget is blind to what is not read, so the work of the app's children is the last to wait. */
  #mayRead(link: Link): boolean {
    const { size, claims } = this.#ledger
    const { uncommitted } = this.#state.limits
    if (size < uncommitted || link.stopCount > 0 || !link.isAttached) return true
    return size < uncommitted * DELEGATED_ROOM && claims.runsDelegatedWork(link)
  }
}
