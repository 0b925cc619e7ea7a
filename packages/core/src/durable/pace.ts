// Backpressure: who must stop reading while a store is behind.

import type { State } from "../projection/state.ts"
import type { TreeLink } from "../projection/tree.ts"
import type { Uncommitted } from "./drafts.ts"

/** Both as multiples of `limits.uncommitted`. */
const DELEGATED_ROOM = 5
const OVERFLOW = 10

export class Pace {
  readonly #state: State
  readonly #ledger: Uncommitted
  readonly #paused = new Map<TreeLink, () => void>()
  /** What no connection could be paused for: all that came in during a Stop, and a burst of items. */
  #excused = 0
  #lastSize = 0
  #hadRoom = true

  constructor(state: State, ledger: Uncommitted) {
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

  beginFrame(link: TreeLink): void {
    this.#hadRoom = this.#mayRead(link)
  }

  /** Items may have been held back until their child registered or their root was loaded, and then all come at once. */
  addedItem(weight: number): void {
    if (!this.#hadRoom || this.#ledger.size <= this.#state.limits.uncommitted) return
    this.#excused += weight
    this.#lastSize += weight
  }

  room(link: TreeLink): Promise<void> | undefined {
    return this.#mayRead(link) ? undefined : new Promise((resolve) => this.#paused.set(link, resolve))
  }

  /** Lets this connection, or all, read on if they may. */
  resume(only?: TreeLink): void {
    for (const link of only === undefined ? this.#paused.keys() : [only]) {
      if (!this.#mayRead(link)) continue
      this.#paused.get(link)?.()
      this.#paused.delete(link)
    }
  }

  /** A budget is blind to what is not read, so the work of the app's children is the last to wait. */
  #mayRead(link: TreeLink): boolean {
    const { size, claims } = this.#ledger
    const { uncommitted } = this.#state.limits
    if (size < uncommitted || link.stopCount > 0 || !link.isAttached) return true
    return size < uncommitted * DELEGATED_ROOM && claims.runsDelegatedWork(link)
  }
}
