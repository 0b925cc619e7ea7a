import { ConnectionClosed, ProviderUnavailable, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import { DEFAULT_REQUEST_TIMEOUT_MS, Reconnector } from "@agent-rollcall/node/adapter"
import { messageOf, secretMasker } from "@agent-rollcall/core/adapter"
import type { CodexClient, CodexWebSocketOptions } from "./options.ts"
import { Session } from "./session.ts"
import { openSocket, type Socket } from "./socket.ts"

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

/** Joins a running `codex app-server --listen ws://…`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectCodex(rollcall: Rollcall, options: CodexWebSocketOptions): Promise<CodexClient> {
  const { clock, limits } = rollcall
  const reconnector = new Reconnector("codex", clock, options)
  const { silenceMs } = reconnector
  const url = addressOf(options.url)
  const token = bearerOf(options.token)
  const mask = secretMasker([token ?? "", url.password])
  const hangUp = new AbortController()
  const { signal } = hangUp
  let socket: Socket | undefined
  // So that diagnostics and recordings mask them too.
  const env = { ...options.env, SERVER_TOKEN: token, SERVER_PASSWORD: url.password }
  const session = new Session(
    rollcall,
    { ...options, env },
    { write: (line) => socket?.write(line), mask, isShared: true },
  )
  const { intake } = session.peer

  async function end(reason: ConnectionClosed): Promise<void> {
    intake.flush()
    hangUp.abort()
    session.end("connection_lost", reason)
    await socket?.ended
  }

  async function join(greet: () => Promise<void>): Promise<Socket> {
    const timeoutMs = options.requestTimeoutMs ?? DEFAULT_REQUEST_TIMEOUT_MS
    const onMessage = (text: string): void => void (signal.aborted || session.peer.receive(text))
    const maxBytes = limits.lineBytes
    const opened = await openSocket({
      url,
      token,
      clock,
      intake,
      timeoutMs,
      silenceMs,
      maxBytes,
      signal,
      mask,
      onMessage,
    })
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

  try {
    const first = await join(() => session.peer.shakeHands())
    void reconnector.stayJoined(first, () => join(() => session.recover()), signal).then(end)
  } catch (error) {
    await end(new ConnectionClosed(messageOf(error)))
    throw error
  }
  return session.client(null, () => end(new ConnectionClosed("The client was closed.")))
}
