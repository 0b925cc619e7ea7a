// Until protocol 2026-07-28, a cancel over HTTP is a request of its own, which may come before the call that it names.

const REMEMBERED_CALLS = 1000
const OVERTAKING_MS = 30_000

/** The calls of one caller, each under a key that its client cannot share with another. */
export class Cancellations {
  readonly #open = new Set<{ readonly key: string; readonly cancel: () => void }>()
  /** A cancel that comes after its call's end must not be kept for the next call with that id. */
  readonly #recent = new Map<string, { readonly isEarlyCancel: boolean; readonly at: number }>()

  cancel(key: string): void {
    const calls = [...this.#open].filter((call) => call.key === key)
    for (const call of calls) call.cancel()
    if (calls.length === 0 && this.#recall(key) === undefined) this.#remember(key, true)
  }

  /** Calls `cancel` at once if the cancel came first. Returns what to call at the call's end. */
  begin(key: string, cancel: () => void): () => void {
    const call = { key, cancel }
    this.#open.add(call)
    if (this.#recall(key)?.isEarlyCancel) cancel()
    return () => {
      this.#open.delete(call)
      this.#remember(key, false)
    }
  }

  #recall(key: string) {
    const known = this.#recent.get(key)
    return known && performance.now() - known.at < OVERTAKING_MS ? known : undefined
  }

  #remember(key: string, isEarlyCancel: boolean): void {
    this.#recent.delete(key)
    this.#recent.set(key, { isEarlyCancel, at: performance.now() })
    const [oldest] = this.#recent.keys()
    if (this.#recent.size > REMEMBERED_CALLS && oldest !== undefined) this.#recent.delete(oldest)
  }
}
