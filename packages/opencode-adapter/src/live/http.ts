// One server: requests, each with a deadline, and the stream of its events.

import {
  type Clock,
  ConnectionClosed,
  isProviderError,
  type ProviderError,
  ProviderUnavailable,
  RequestRejected,
  RequestTimeout,
  type Rollcall,
  Unauthorized,
} from "@agent-rollcall/core"
import { type Channel, DEFAULT_REQUEST_TIMEOUT_MS, type LiveClient } from "@agent-rollcall/node/adapter"
import { type Fields, fieldsOf, messageOf, parseJson, textOf } from "@agent-rollcall/core/adapter"
import { createParser } from "eventsource-parser"
import { eventOf } from "../events.ts"
import { isNotFound } from "../read-back.ts"
import { DIRECTORY } from "../v2/server.ts"
import { eventOf as eventOfV2 } from "../v2/envelope.ts"

const ROUTE = /^(GET|POST|PUT|PATCH|DELETE) (\/[^\s?#]*)$/
const LONGEST_REASON = 500
/** In version 1, `/event` shows one directory only. Version 2 answers the first of these with its web page. */
const EVENTS = { 1: "GET /global/event", 2: "GET /api/event" } as const

export type Version = keyof typeof EVENTS

interface HttpOptions {
  /** For basic authentication, if the server has a password. */
  readonly credentials: string | undefined
  readonly timeoutMs: number | undefined
  readonly mask: (text: string) => string
}

export function addressOf(url: string): URL {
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
  /** A server that Rollcall starts tells it only once it runs. */
  address: URL | undefined
  readonly #clock: Clock
  readonly #headers: Record<string, string> = { "content-type": "application/json" }
  readonly #mask: (text: string) => string
  readonly #open = new Set<AbortController>()
  #closedBy: ConnectionClosed | null = null

  constructor(clock: Clock, { credentials, timeoutMs, mask }: HttpOptions) {
    this.timeoutMs = timeoutMs ?? DEFAULT_REQUEST_TIMEOUT_MS
    this.#clock = clock
    if (credentials !== undefined) this.#headers.authorization = `Basic ${credentials}`
    this.#mask = mask
  }

  /** `method` is a verb and a path. A directory goes in the query, and so does all else of a GET. */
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
    if (this.address === undefined) throw new ProviderUnavailable("opencode has not started yet.")
    const url = new URL(this.address)
    url.pathname = url.pathname.replace(/\/$/, "") + path
    const { directory, [DIRECTORY]: location, ...body } = params
    for (const [name, value] of Object.entries(method === "GET" ? params : { directory, [DIRECTORY]: location })) {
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

const NOT_OPENCODE = "This server sends no event stream of OpenCode 1 or 2. Is the url that of `opencode serve`?"

/** Tries the stream of each version in turn. */
export async function openStream(
  rollcall: Rollcall,
  http: Http,
  live: LiveClient,
  { silenceMs, versions }: { readonly silenceMs: number; readonly versions: ReadonlyArray<Version> },
): Promise<{ readonly stream: Channel; readonly version: Version }> {
  for (const version of versions) {
    try {
      return { stream: await openStreamOf(rollcall, http, live, silenceMs, version), version }
    } catch (error) {
      if (!isNotFound(error) && messageOf(error) !== NOT_OPENCODE) throw error
    }
  }
  throw new ProviderUnavailable(NOT_OPENCODE)
}

/** Resolves at the first event, from which on none is missed. */
function openStreamOf(
  { clock, limits }: Rollcall,
  http: Http,
  { intake, receive }: LiveClient,
  silenceMs: number,
  version: Version,
): Promise<Channel> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController()
    const drop = (cause: string): void => controller.abort(new ConnectionClosed(cause))
    const expire = (): void => controller.abort(new RequestTimeout("opencode", EVENTS[version], http.timeoutMs))
    let cancelDeadline = clock.after(http.timeoutMs, expire)
    let isOpen = false
    let unparsedBytes = 0
    const parser = createParser({
      onEvent({ data }) {
        if (!isOpen && (version === 1 ? eventOf : eventOfV2)(parseJson(data)) === undefined) {
          return controller.abort(new ProviderUnavailable(NOT_OPENCODE))
        }
        isOpen = true
        unparsedBytes = 0
        resolve({ ended, drop })
        if (!controller.signal.aborted) receive(data)
      },
    })

    async function read({ headers, body }: Response): Promise<never> {
      if (body === null || !headers.get("content-type")?.startsWith("text/event-stream")) {
        throw new ProviderUnavailable(NOT_OPENCODE)
      }
      const decoder = new TextDecoder()
      for await (const chunk of body) {
        unparsedBytes += chunk.length
        parser.feed(decoder.decode(chunk, { stream: true }))
        if (unparsedBytes > limits.lineBytes) drop(`An event is longer than the limit of ${limits.lineBytes} bytes.`)
        if (!isOpen) continue
        cancelDeadline()
        await intake.drained()
        cancelDeadline = clock.after(silenceMs, () => drop(`The event stream was silent for ${silenceMs} ms.`))
      }
      throw new ConnectionClosed("The server ended the event stream.")
    }

    const ended: Promise<string> = http.exchange(EVENTS[version], {}, controller, read).catch((error) => {
      cancelDeadline()
      reject(error)
      return messageOf(error)
    })
  })
}
