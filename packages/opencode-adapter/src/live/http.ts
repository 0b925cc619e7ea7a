// Requests to one server, each with a deadline.

import {
  type Clock,
  type ConnectionClosed,
  isProviderError,
  type ProviderError,
  ProviderUnavailable,
  RequestRejected,
  RequestTimeout,
  Unauthorized,
} from "@agent-rollcall/core"
import { DEFAULT_REQUEST_TIMEOUT_MS } from "@agent-rollcall/node/adapter"
import { type Fields, fieldsOf, messageOf, parseJson, secretMasker, textOf } from "@agent-rollcall/core/adapter"
import type { OpenCodeHttpOptions } from "./options.ts"

const ROUTE = /^(GET|POST|PUT|PATCH|DELETE) (\/[^\s?#]*)$/
const LONGEST_REASON = 500

function addressOf(url: string): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined
  if (address?.protocol !== "http:" && address?.protocol !== "https:") {
    throw new ProviderUnavailable("The url of opencode must look like http://127.0.0.1:4096.")
  }
  if (address.username || address.password) {
    throw new ProviderUnavailable("The url of opencode must hold no credentials. Pass `username` and `password`.")
  }
  return address
}

export class Http {
  readonly timeoutMs: number
  readonly #address: URL
  readonly #clock: Clock
  readonly #headers: Record<string, string> = { "content-type": "application/json" }
  readonly #mask: (text: string) => string
  readonly #open = new Set<AbortController>()
  #closedBy: ConnectionClosed | null = null

  constructor(clock: Clock, { url, username = "opencode", password = "", requestTimeoutMs }: OpenCodeHttpOptions) {
    this.timeoutMs = requestTimeoutMs ?? DEFAULT_REQUEST_TIMEOUT_MS
    this.#address = addressOf(url)
    this.#clock = clock
    const credentials = Buffer.from(`${username}:${password}`).toString("base64")
    if (password !== "") this.#headers.authorization = `Basic ${credentials}`
    this.#mask = secretMasker([password, credentials])
  }

  /** `method` is a verb and a path. `directory` goes in the query, and so does all else of a GET. */
  request(method: string, params: Fields): Promise<unknown> {
    const controller = new AbortController()
    const expire = (): void => controller.abort(new RequestTimeout("opencode", method, this.timeoutMs))
    const cancelDeadline = this.#clock.after(this.timeoutMs, expire)
    const read = async (response: Response): Promise<unknown> => {
      const text = await response.text()
      const result = text === "" ? null : parseJson(text)
      if (result === undefined)
        throw new RequestRejected("opencode", method, "its answer is not JSON.", response.status)
      return result
    }
    return this.exchange(method, params, controller, read).finally(cancelDeadline)
  }

  /** Rejects with a `ProviderError`, which is the controller's reason if that aborts. */
  async exchange<A>(
    method: string,
    params: Fields,
    controller: AbortController,
    read: (response: Response) => Promise<A>,
  ): Promise<A> {
    if (this.#closedBy !== null) throw this.#closedBy
    const { signal } = controller
    const { url, ...init } = this.#describe(method, params)
    this.#open.add(controller)
    try {
      // A redirect would take the prompt to a server that the app never named.
      const response = await fetch(url, { ...init, headers: this.#headers, redirect: "manual", signal })
      if (!response.ok) throw this.#refusal(method, response.status, await response.text())
      return await read(response)
    } catch (error) {
      if (signal.aborted) throw signal.reason
      if (isProviderError(error)) throw error
      const cause = this.#mask(messageOf(error instanceof Error ? (error.cause ?? error) : error))
      throw new ProviderUnavailable(
        `Cannot reach opencode at ${url.origin}: ${cause}. Check that \`opencode serve\` runs.`,
      )
    } finally {
      this.#open.delete(controller)
      controller.abort()
    }
  }

  /** Fails the open requests, and every later one. */
  close(reason: ConnectionClosed): void {
    this.#closedBy ??= reason
    for (const controller of this.#open) controller.abort(reason)
  }

  #describe(route: string, params: Fields): { url: URL; method: string; body: string | null } {
    const [, method, path] = ROUTE.exec(route) ?? []
    if (method === undefined) throw new RequestRejected("opencode", route, 'a method must look like "GET /session".')
    const url = new URL(this.#address)
    url.pathname = url.pathname.replace(/\/$/, "") + path
    const { directory, ...body } = params
    for (const [name, value] of Object.entries(method === "GET" ? params : { directory })) {
      if (value !== undefined) url.searchParams.set(name, String(value))
    }
    return { url, method, body: method === "GET" ? null : JSON.stringify(body) }
  }

  #refusal(method: string, status: number, text: string): ProviderError {
    if (status === 401 || status === 403) {
      return new Unauthorized(
        "opencode refused the password. Pass the server's OPENCODE_SERVER_PASSWORD as `password`.",
      )
    }
    const body = fieldsOf(parseJson(text))
    const reason = textOf(fieldsOf(body.data).message) ?? textOf(body.message) ?? textOf(text) ?? `HTTP ${status}`
    return new RequestRejected("opencode", method, this.#mask(reason).slice(0, LONGEST_REASON), status)
  }
}
