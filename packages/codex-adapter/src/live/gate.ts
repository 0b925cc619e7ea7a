import type { Clock, ProviderError } from "@agent-rollcall/core"
import { Calls } from "@agent-rollcall/node/adapter"

/** Holds requests back while a connection is being made again, each no longer than its deadline. */
export class Gate {
  readonly #calls: Calls
  /** Null while the gate is open. */
  #held: Array<number> | null = null

  constructor(clock: Clock, timeoutMs: number | undefined) {
    this.#calls = new Calls("codex", clock, timeoutMs)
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

  fail(error: ProviderError): void {
    this.#calls.close(error)
  }
}
