// One timeline for the simulator's events and the host's timers. It moves from one to the next, so that promises
// settle and checks run between any two.

import { setImmediate } from "node:timers/promises"
import { type Clock, manualClock } from "@agent-rollcall/core"

export const EPOCH = 1_800_000_000_000

interface Entry {
  readonly due: number
  readonly act: () => void
}

export class Time {
  readonly #clock = manualClock(EPOCH)
  readonly #agenda: Array<Entry> = []
  readonly #timers = new Set<{ readonly due: number; readonly cancel: () => void }>()
  /** Set by whoever leaves a promise to run on. */
  hasPromises = false
  /** Work that takes real time, such as loading a module. Time stands still until it is done. */
  errand: Promise<unknown> | null = null

  readonly now = (): number => this.#clock.now()

  /** The host's. */
  readonly clock: Clock = {
    now: this.now,
    after: (ms, callback) => {
      const cancel = this.#clock.after(ms, () => {
        this.#timers.delete(timer)
        this.hasPromises = true
        callback()
      })
      const timer = { due: this.now() + ms, cancel }
      this.#timers.add(timer)
      return () => {
        this.#timers.delete(timer)
        cancel()
      }
    },
  }

  /** A host that has died has no timers. */
  cancelTimers(): void {
    for (const { cancel } of this.#timers) cancel()
    this.#timers.clear()
  }

  /** Events of the same time keep their order. Returns how to take it back. */
  at(due: number, act: () => void): () => void {
    const agenda = this.#agenda
    const entry = { due, act }
    agenda.splice(agenda.findLastIndex((other) => other.due <= due) + 1, 0, entry)
    return () => {
      if (agenda.includes(entry)) agenda.splice(agenda.indexOf(entry), 1)
    }
  }

  get nextDue(): number {
    let due = this.#agenda[0]?.due ?? Infinity
    for (const timer of this.#timers) due = Math.min(due, timer.due)
    return due
  }

  /** With `Infinity`, until nothing more is due. `isAwaiting`: any event may settle a promise. */
  async pass(ms: number, check: () => void, isAwaiting: () => boolean): Promise<void> {
    const until = this.now() + ms
    for (;;) {
      while (this.hasPromises) {
        this.hasPromises = false
        if (this.errand !== null) await this.errand.finally(() => (this.errand = null))
        await setImmediate()
      }
      check()
      const due = this.nextDue
      if (due > until || due === Infinity) break
      this.#clock.advance(Math.max(0, due - this.now()))
      // A timer has rung, and its promises come first.
      if (this.hasPromises) continue
      this.#agenda.shift()?.act()
      this.hasPromises ||= isAwaiting()
    }
    if (until !== Infinity) this.#clock.advance(until - this.now())
  }
}
