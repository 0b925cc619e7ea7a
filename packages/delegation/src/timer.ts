import type { Clock } from "@agent-rollcall/core"

const LONGEST_TIMER = 2 ** 31 - 1

/** A timer of any length. It holds the process, since someone awaits what it ends. Returns its cancel. */
export function after(clock: Clock, ms: number, callback: () => void): () => void {
  let cancel: () => void
  const arm = (left: number): void => {
    const ring = left > LONGEST_TIMER ? () => arm(left - LONGEST_TIMER) : callback
    cancel = clock.after(Math.min(left, LONGEST_TIMER), ring, { keepAlive: true })
  }
  arm(ms)
  return () => cancel()
}
