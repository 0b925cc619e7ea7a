// One WebSocket, from its opening to its end. A socket that goes silent is ended.

import { type Clock, ProviderUnavailable, RequestTimeout, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import type { Channel, LiveClient } from "@agent-rollcall/node/adapter"
import { messageOf } from "@agent-rollcall/core/adapter"
import type { WebSocket } from "ws"

interface SocketOptions {
  readonly url: URL
  readonly token: string | undefined
  readonly timeoutMs: number
  readonly silenceMs: number
  /** Ends the socket, open or not. */
  readonly signal: AbortSignal
}

function refusal(address: string, status: number | undefined, hasToken: boolean): Error {
  if (status !== 401 && status !== 403) {
    return new ProviderUnavailable(`${address} answered HTTP ${status}, not a WebSocket. Check the url.`)
  }
  const what = hasToken ? "refused the token" : "wants a token"
  return new Unauthorized(
    `codex at ${address} ${what} (HTTP ${status}). Pass the one in its --ws-token-file as \`token\`.`,
  )
}

/** Any byte counts as life, so that a large frame on a slow line is not taken for silence. */
function watchPulse(
  socket: WebSocket,
  bytesRead: () => number,
  clock: Clock,
  silenceMs: number,
  onSilent: () => void,
): void {
  let seen = bytesRead()
  let wasPinged = false
  const check = (): void => {
    const isSilent = bytesRead() === seen
    if (isSilent && wasPinged) return onSilent()
    if (isSilent) socket.ping()
    wasPinged = isSilent
    seen = bytesRead()
    cancel = clock.after(silenceMs / 2, check)
  }
  let cancel = clock.after(silenceMs / 2, check)
  socket.once("close", () => cancel())
}

export async function openSocket(
  { clock, limits }: Rollcall,
  { intake, mask, receive }: LiveClient,
  { url, token, timeoutMs, silenceMs, signal }: SocketOptions,
): Promise<Channel> {
  const { WebSocket } = await import("ws")
  signal.throwIfAborted()
  const headers = token === undefined ? {} : { authorization: `Bearer ${token}` }
  const socket = new WebSocket(url, { headers, maxPayload: limits.lineBytes, perMessageDeflate: false })
  // The rest of the address may hold a secret.
  const address = url.origin
  let cause: string | undefined
  const drop = (): void => socket.terminate()
  const onSilent = (): void => {
    cause ??= "the socket went silent"
    drop()
  }
  signal.addEventListener("abort", drop)
  socket.on("error", (error) => (cause ??= mask(messageOf(error) || String(Reflect.get(error, "code")))))
  socket.on("message", (data) => {
    receive(data.toString())
    const drained = socket.isPaused ? undefined : intake.drained()
    if (drained === undefined) return
    socket.pause()
    void drained.then(() => socket.resume())
  })
  const ended = new Promise<string>((resolve) =>
    socket.once("close", async (code) => {
      signal.removeEventListener("abort", drop)
      // The messages that still wait may answer open requests.
      await intake.drained()
      resolve(cause ?? `the socket closed with code ${code}`)
    }),
  )

  let cancelDeadline = (): void => {}
  try {
    await new Promise((resolve, reject) => {
      cancelDeadline = clock.after(timeoutMs, () =>
        reject(new RequestTimeout("codex", "the WebSocket upgrade", timeoutMs)),
      )
      socket.once("open", resolve)
      socket.once("unexpected-response", (_, { statusCode }) => reject(refusal(address, statusCode, Boolean(token))))
      socket.once("upgrade", ({ socket: tcp }) =>
        watchPulse(socket, () => tcp.bytesRead, intake.clock, silenceMs, onSilent),
      )
      const advice = "Check that `codex app-server --listen` runs there."
      void ended.then((why) =>
        reject(new ProviderUnavailable(`Could not reach codex at ${address}: ${why}. ${advice}`)),
      )
    })
  } catch (error) {
    drop()
    throw error
  } finally {
    cancelDeadline()
  }
  return { ended, drop, write: (text) => socket.send(text, () => {}) }
}
