import { type Clock, type ProviderError, RequestTimeout } from "@agent-rollcall/core"

/** The default of `requestTimeoutMs`. */
export const DEFAULT_REQUEST_TIMEOUT_MS = 30_000

/** A request that `Calls.take` gave, for the caller to settle. */
export interface OpenCall {
  readonly method: string
  readonly resolve: (result: unknown) => void
  readonly reject: (error: ProviderError) => void
}

/** Our requests that await an answer, each with a deadline. */
export class Calls {
  readonly #open = new Map<number, OpenCall & { readonly cancelDeadline: () => void }>()
  readonly #provider: string
  readonly #clock: Clock
  readonly #timeoutMs: number
  #lastId = 0
  #closedBy: ProviderError | null = null

  constructor(provider: string, clock: Clock, timeoutMs = DEFAULT_REQUEST_TIMEOUT_MS) {
    this.#provider = provider
    this.#clock = clock
    this.#timeoutMs = timeoutMs
  }

  /** `timeoutMs` may be Infinity, for a request that lasts as long as a turn. */
  start(method: string, send: (id: number) => void, timeoutMs = this.#timeoutMs): Promise<unknown> {
    if (this.#closedBy !== null) return Promise.reject(this.#closedBy)
    const id = ++this.#lastId
    return new Promise((resolve, reject) => {
      const expire = (): void => this.take(id)?.reject(new RequestTimeout(this.#provider, method, timeoutMs))
      const cancelDeadline = timeoutMs === Infinity ? () => {} : this.#clock.after(timeoutMs, expire)
      this.#open.set(id, { method, resolve, reject, cancelDeadline })
      try {
        send(id)
      } catch (error) {
        this.take(id)
        reject(error)
      }
    })
  }

  /** The caller settles it. */
  take(id: number): OpenCall | undefined {
    const call = this.#open.get(id)
    this.#open.delete(id)
    call?.cancelDeadline()
    return call
  }

  failOpen(error: ProviderError): void {
    for (const id of this.#open.keys()) this.take(id)?.reject(error)
  }

  /** Fails the open calls, and every later one. */
  close(error: ProviderError): void {
    this.#closedBy ??= error
    this.failOpen(error)
  }
}

/** Holds requests back while a connection is being made again, each no longer than its deadline. */
export class Hold {
  readonly #calls: Calls
  /** Null while it is open. */
  #held: Array<number> | null = null

  constructor(provider: string, clock: Clock, timeoutMs: number | undefined) {
    this.#calls = new Calls(provider, clock, timeoutMs)
  }

  get isShut(): boolean {
    return this.#held !== null
  }

  async pass<A>(method: string, send: () => Promise<A>): Promise<A> {
    const held = this.#held
    if (held !== null) await this.#calls.start(method, (id) => held.push(id))
    return send()
  }

  shut(): void {
    this.#held ??= []
  }

  open(): void {
    for (const id of this.#held ?? []) this.#calls.take(id)?.resolve(undefined)
    this.#held = null
  }

  /** Fails those that are held, and every later one that would be. */
  close(error: ProviderError): void {
    this.#calls.close(error)
  }
}
