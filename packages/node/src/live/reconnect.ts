import { type Clock, ConnectionClosed, Unauthorized } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"

/** How a client that joins a server notices a drop, and comes back. */
export interface ReconnectOptions {
  /** A connection that is silent this long is dropped. The default is 30,000. */
  readonly silenceMs?: number | undefined
  /** How often to try again after a drop. The default is 10; it may be 0 or Infinity. */
  readonly reconnectAttempts?: number | undefined
  /** The longest wait before the first of those tries. It doubles, up to 40 times as much. The default is 250. */
  readonly reconnectDelayMs?: number | undefined
}

/** One socket or stream, from its opening to its end. */
export interface Link {
  /** Resolves with the cause. It never rejects. */
  readonly ended: Promise<string>
}

/** Joins a server again after each drop, with backoff. */
export class Reconnector {
  /** The transport watches for silence, since only it knows what counts as a sign of life. */
  readonly silenceMs: number
  readonly #provider: string
  readonly #clock: Clock
  readonly #attempts: number
  readonly #delayMs: number

  /** Throws a `RangeError` for an option out of range. */
  constructor(provider: string, clock: Clock, options: ReconnectOptions) {
    const { silenceMs = 30_000, reconnectAttempts = 10, reconnectDelayMs = 250 } = options
    this.#provider = provider
    this.#clock = clock
    this.silenceMs = atLeast(1, "silenceMs", silenceMs)
    this.#attempts = atLeast(0, "reconnectAttempts", reconnectAttempts)
    this.#delayMs = atLeast(1, "reconnectDelayMs", reconnectDelayMs)
  }

  /** Resolves with the reason once the attempts are used up, the server refuses the credentials, or `signal` aborts. */
  async stayJoined(first: Link, rejoin: () => Promise<Link>, signal: AbortSignal): Promise<ConnectionClosed> {
    let link: Link | ConnectionClosed = first
    while (!(link instanceof ConnectionClosed)) link = await this.#retry(await link.ended, rejoin, signal)
    return link
  }

  async #retry(cause: string, rejoin: () => Promise<Link>, signal: AbortSignal): Promise<Link | ConnectionClosed> {
    let lastFailure = ""
    for (let attempt = 1; attempt <= this.#attempts && !signal.aborted; attempt++) {
      await pause(this.#clock, backoff(attempt, this.#delayMs, 40 * this.#delayMs), signal)
      try {
        signal.throwIfAborted()
        return await rejoin()
      } catch (error) {
        lastFailure = ` ${messageOf(error)}`
        if (error instanceof Unauthorized) break
      }
    }
    return new ConnectionClosed(
      `The connection to ${this.#provider} was lost: ${cause.replace(/\.$/, "")}.${lastFailure}`,
    )
  }
}

/** Doubles with each attempt. The jitter keeps those who failed together from coming back together. */
export const backoff = (attempt: number, firstMs: number, longestMs: number): number =>
  Math.min(longestMs, firstMs * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2)

function atLeast(least: number, name: string, value: number): number {
  if (value >= least) return value
  throw new RangeError(`${name} must be at least ${least}, not ${value}.`)
}

const pause = (clock: Clock, ms: number, signal: AbortSignal): Promise<void> =>
  new Promise((resolve) => {
    const wake = (): void => {
      cancel()
      signal.removeEventListener("abort", wake)
      resolve()
    }
    // Between two sockets, nothing else keeps the process alive.
    const cancel = clock.after(ms, wake, { keepAlive: true })
    signal.addEventListener("abort", wake)
  })
