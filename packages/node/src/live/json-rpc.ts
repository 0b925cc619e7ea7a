import { type Clock, type ProviderError, RequestRejected } from "@agent-rollcall/core"
import { isRecord } from "@agent-rollcall/core/adapter"
import { Calls } from "./calls.ts"

/** The id of a JSON-RPC request. */
export type RpcId = string | number

/** A request from the other end, or with no `id` a notification. */
export interface RpcMessage {
  readonly id: RpcId | undefined
  readonly method: string
  readonly params: unknown
}

/** Our answer to one of the other end's requests. */
export type RpcReply =
  | { readonly result: unknown }
  | { readonly error: { readonly code: number; readonly message: string } }

/** The options of a `JsonRpc`. */
export interface JsonRpcOptions {
  readonly provider: string
  readonly clock: Clock
  readonly timeoutMs?: number | undefined
  readonly send: (line: string) => void
  /** Leaves out the `jsonrpc` key. */
  readonly isBare?: boolean | undefined
  /** Milliseconds until a rejected request is sent again, or null to let it fail. `attempt` counts from 1. */
  readonly retryAfter?: ((error: RequestRejected, attempt: number) => number | null) | undefined
  /** Applied to the other end's error messages. */
  readonly mask?: ((text: string) => string) | undefined
}

/** The options of one JSON-RPC request. */
export interface RpcRequestOptions {
  /** Covers all attempts. It may be Infinity. */
  readonly timeoutMs?: number | undefined
  /** Called from `take`, so before any later frame is read. */
  readonly onResult?: ((result: unknown) => void) | undefined
}

interface Exchange extends RpcRequestOptions {
  readonly method: string
  readonly params: unknown
  callId: number
  wireId: number
  attempts: number
  cancelRetry: () => void
}

/** One end of a JSON-RPC connection, over any transport that carries one frame a line. */
export class JsonRpc {
  readonly #options: JsonRpcOptions
  readonly #calls: Calls
  /** By the id on the wire, which is new for each attempt. */
  readonly #exchanges = new Map<unknown, Exchange>()
  #lastId = 0

  constructor(options: JsonRpcOptions) {
    this.#options = options
    this.#calls = new Calls(options.provider, options.clock, options.timeoutMs)
  }

  async request(method: string, params: unknown, options: RpcRequestOptions = {}): Promise<unknown> {
    const exchange: Exchange = { ...options, method, params, callId: 0, wireId: 0, attempts: 0, cancelRetry() {} }
    const begin = (callId: number): void => {
      exchange.callId = callId
      this.#attempt(exchange)
    }
    try {
      return await this.#calls.start(method, begin, options.timeoutMs)
    } finally {
      exchange.cancelRetry()
      this.#exchanges.delete(exchange.wireId)
    }
  }

  notify(method: string, params?: unknown): void {
    this.#send({ method, params })
  }

  reply(id: RpcId, reply: RpcReply): void {
    this.#send({ id, ...reply })
  }

  /** Settles the request that a response answers. The other end's own ids may equal ours: `method` tells them apart. */
  take(frame: unknown): RpcMessage | undefined {
    if (!isRecord(frame)) return undefined
    const { id, method, params, result, error } = frame
    if (typeof method === "string") {
      return { id: typeof id === "string" || typeof id === "number" ? id : undefined, method, params }
    }
    const exchange = this.#exchanges.get(id)
    if (exchange === undefined || !("result" in frame || "error" in frame)) return undefined
    this.#exchanges.delete(id)
    if (error !== undefined && error !== null) {
      this.#onRejected(exchange, isRecord(error) ? error : { message: error })
    } else {
      const call = this.#calls.take(exchange.callId)
      call?.resolve(result)
      if (call !== undefined) exchange.onResult?.(result)
    }
    return undefined
  }

  /** For a transport that dropped and may come back. */
  failOpen(error: ProviderError): void {
    this.#calls.failOpen(error)
  }

  /** Fails the open requests, and every later one. */
  close(error: ProviderError): void {
    this.#calls.close(error)
  }

  #send(frame: object): void {
    this.#options.send(JSON.stringify(this.#options.isBare ? frame : { jsonrpc: "2.0", ...frame }))
  }

  #attempt(exchange: Exchange): void {
    exchange.attempts++
    exchange.wireId = ++this.#lastId
    this.#exchanges.set(exchange.wireId, exchange)
    this.#send({ id: exchange.wireId, method: exchange.method, params: exchange.params })
  }

  #onRejected(exchange: Exchange, { code, message }: Readonly<Record<string, unknown>>): void {
    const { provider, clock, retryAfter, mask = String } = this.#options
    const reason = typeof message === "string" ? mask(message) : "it gave no reason."
    const error = new RequestRejected(provider, exchange.method, reason, typeof code === "number" ? code : null)
    const delay = retryAfter?.(error, exchange.attempts) ?? null
    if (delay === null) this.#calls.take(exchange.callId)?.reject(error)
    else exchange.cancelRetry = clock.after(delay, () => this.#attempt(exchange))
  }
}
