/** The source of time for every grace and deadline. */
export interface Clock {
  /** Epoch milliseconds. */
  readonly now: () => number
  /** Calls back once after `ms`. Returns a function that cancels it. Only with `keepAlive` does it hold the process. */
  readonly after: (
    ms: number,
    callback: () => void,
    options?: { readonly keepAlive?: boolean | undefined },
  ) => () => void
}

/** What `manualClock` gives. */
export interface ManualClock extends Clock {
  /** Moves time on, and runs the timers that fall due, in order. */
  readonly advance: (ms: number) => void
}

// A longer delay would fire at once. This one is early too, but a caller checks the time when it is woken.
const LONGEST_TIMER = 2 ** 31 - 1

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback, options) {
    const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER))
    // A browser's timer has no `unref`.
    if (!options?.keepAlive) (timer as { unref?: () => void }).unref?.()
    return () => clearTimeout(timer)
  },
}

/** A clock that moves only when a test says so. */
export function manualClock(start = 0): ManualClock {
  let now = start
  const timers = new Set<{ readonly due: number; readonly callback: () => void }>()
  const earliest = (until: number) => [...timers].filter(({ due }) => due <= until).toSorted((a, b) => a.due - b.due)[0]
  return {
    now: () => now,
    after(ms, callback) {
      const timer = { due: now + Math.max(0, ms), callback }
      timers.add(timer)
      return () => void timers.delete(timer)
    },
    advance(ms) {
      const until = now + ms
      for (let timer = earliest(until); timer !== undefined; timer = earliest(until)) {
        timers.delete(timer)
        now = timer.due
        timer.callback()
      }
      now = until
    },
  }
}
