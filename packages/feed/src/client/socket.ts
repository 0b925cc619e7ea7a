import { CLOSE, type ServerMessage } from "../protocol.ts"
import type { ConnectOptions, FeedSocket } from "./api.ts"

const FIRST_RETRY_MS = 200
const HELLO_MS = 15_000
/** A socket is dead after so many heartbeats of silence. */
const PATIENCE = 2.5

interface Handlers {
  /** Asked before each attempt. */
  readonly url: () => string
  readonly onMessage: (message: ServerMessage) => void
  readonly onLost: (wasRefused: boolean) => void
}

/** A socket that is opened again whenever it closes or falls silent. */
export function keepConnected({ url, onMessage, onLost }: Handlers, options: ConnectOptions) {
  const { WebSocket = (globalThis as ConnectOptions).WebSocket, maxRetryMs = 5000 } = options
  if (!WebSocket) throw new TypeError('There is no global WebSocket. Pass { WebSocket } from the package "ws".')
  let socket: FeedSocket | undefined
  let timer: ReturnType<typeof setTimeout> | undefined
  let failures = 0

  function after(ms: number, action: () => void): void {
    clearTimeout(timer)
    timer = setTimeout(action, ms)
  }

  function close(): void {
    const last = socket
    socket = undefined
    clearTimeout(timer)
    last?.close()
  }

  function lose(code?: number): void {
    close()
    after(Math.min(maxRetryMs, FIRST_RETRY_MS * 2 ** failures++) * (1 - Math.random() / 2), open)
    onLost(code === CLOSE.refused || code === CLOSE.wrongVersion)
  }

  const open = (): void => {
    const own = (socket = new WebSocket(url()))
    let silenceMs = HELLO_MS
    after(silenceMs, lose)
    // A close follows each error, but `ws` throws an error that nobody listens to.
    own.addEventListener("error", () => {})
    own.addEventListener("close", ({ code }) => own === socket && lose(code))
    own.addEventListener("message", ({ data }) => {
      if (own !== socket) return
      try {
        const message: ServerMessage = JSON.parse(String(data))
        if (message.type === "hello") silenceMs = message.heartbeatMs * PATIENCE
        if (message.type === "current") failures = 0
        after(silenceMs, lose)
        onMessage(message)
      } catch {
        lose()
      }
    })
  }

  open()
  return { send: (text: string) => socket?.send(text), close }
}
