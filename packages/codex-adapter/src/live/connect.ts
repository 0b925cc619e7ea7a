import { type Clock, ConnectionClosed, ProviderUnavailable, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import { DEFAULT_REQUEST_TIMEOUT_MS, masker, messageOf } from "@agent-rollcall/core/adapter"
import { backoff } from "./backoff.ts"
import type { CodexClient, CodexWebSocketOptions } from "./options.ts"
import { Session } from "./session.ts"
import { openSocket, type Socket } from "./socket.ts"

const HOUR_MS = 3_600_000

function addressOf(url: string): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined
  if ((address?.protocol === "ws:" || address?.protocol === "wss:") && address.hash === "") return address
  throw new ProviderUnavailable("The url of codex must look like ws://127.0.0.1:4500 or wss://host/path.")
}

/** A token that was read from its file often ends in a line break. */
function bearerOf(token: string | undefined): string | undefined {
  const bearer = token?.trim()
  if (bearer === undefined || /^[ -~]*$/.test(bearer)) return bearer || undefined
  throw new Unauthorized("The token holds a character that a header cannot carry. Pass one line of ASCII.")
}

function checkTiming({ heartbeatMs, reconnectAttempts, reconnectDelayMs }: CodexWebSocketOptions): void {
  for (const [name, value] of Object.entries({ heartbeatMs, reconnectAttempts, reconnectDelayMs })) {
    const least = name === "reconnectAttempts" ? 0 : 1
    if (value !== undefined && !(value >= least))
      throw new RangeError(`${name} must be at least ${least}, not ${value}.`)
  }
}

const pause = (clock: Clock, ms: number, signal: AbortSignal): Promise<void> =>
  new Promise((resolve) => {
    const wake = (): void => {
      cancel()
      signal.removeEventListener("abort", wake)
      resolve()
    }
    const cancel = clock.after(ms, wake)
    signal.addEventListener("abort", wake)
  })

/** Joins a running `codex app-server --listen ws://…`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectCodex(rollcall: Rollcall, options: CodexWebSocketOptions): Promise<CodexClient> {
  checkTiming(options)
  const { heartbeatMs = 10_000, reconnectAttempts = 10, reconnectDelayMs = 250 } = options
  const { clock, limits } = rollcall
  const url = addressOf(options.url)
  const token = bearerOf(options.token)
  const mask = masker([token ?? "", url.password])
  const hangUp = new AbortController()
  const { signal } = hangUp
  let socket: Socket | undefined
  const session = new Session(rollcall, options, { write: (line) => socket?.write(line), mask })
  // The clock's timers keep no process alive, and between two sockets nothing else would.
  const keepAlive = setInterval(() => {}, HOUR_MS)

  async function end(message: string): Promise<void> {
    clearInterval(keepAlive)
    hangUp.abort()
    session.end("connection_lost", new ConnectionClosed(message))
    await socket?.ended
  }

  async function join(greet: () => Promise<void>): Promise<Socket> {
    const timeoutMs = options.requestTimeoutMs ?? DEFAULT_REQUEST_TIMEOUT_MS
    const onMessage = (text: string): void => void (signal.aborted || session.peer.receive(text))
    const maxBytes = limits.lineBytes
    const opened = await openSocket({ url, token, clock, timeoutMs, heartbeatMs, maxBytes, signal, mask, onMessage })
    socket = opened
    const suspended = opened.ended.then((cause) =>
      session.suspend(new ConnectionClosed(`The connection to codex dropped before it answered: ${cause}.`)),
    )
    try {
      await greet()
      return opened
    } catch (error) {
      opened.drop()
      await suspended
      throw error
    }
  }

  /** Undefined once it has given up, or the client has closed. */
  async function rejoin(cause: string): Promise<Socket | undefined> {
    let lastFailure = ""
    for (let attempt = 1; attempt <= reconnectAttempts && !signal.aborted; attempt++) {
      await pause(clock, backoff(attempt, reconnectDelayMs, 40 * reconnectDelayMs), signal)
      try {
        return await join(() => session.recover())
      } catch (error) {
        lastFailure = ` ${messageOf(error)}`
        if (error instanceof Unauthorized) break
      }
    }
    await end(`The connection to codex was lost: ${cause}.${lastFailure}`)
    return undefined
  }

  async function stayJoined(first: Socket): Promise<void> {
    for (let current: Socket | undefined = first; current !== undefined;) current = await rejoin(await current.ended)
  }

  try {
    void stayJoined(await join(() => session.peer.shakeHands()))
  } catch (error) {
    await end(messageOf(error))
    throw error
  }
  return session.client(null, () => end("The client was closed."))
}
