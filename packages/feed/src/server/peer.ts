import type { WebSocket } from "ws"
import type { Sight } from "./sight.ts"

/** How long a client has to answer a close. */
const CLOSE_MS = 1000
const AS_TEXT = { binary: false }

/** Resolves once the socket is closed, whether the client helps or not. */
export function closeSocket(socket: WebSocket, code: number, reason: string): Promise<void> {
  if (socket.readyState === socket.CLOSED) return Promise.resolve()
  const timer = setTimeout(() => socket.terminate(), CLOSE_MS)
  socket.close(code, reason)
  return new Promise((resolve) => socket.once("close", () => resolve(clearTimeout(timer))))
}

export interface Client {
  readonly peer: Peer
  readonly sight: Sight
  readonly wantsOverview: boolean
}

/** The way out to one client. It never waits for the client, and holds only so much for it. */
export class Peer {
  readonly socket: WebSocket
  readonly #limit: number
  readonly #report: (error: unknown) => void
  /** A long series that is being sent, and the messages that wait behind it. */
  #series: Iterator<string> | undefined
  #waiting: Array<Buffer> = []
  #waitingBytes = 0
  /** Of the series, in the socket. */
  #partBytes = 0
  #hasAnswered = true
  #onSeriesSent: (() => void) | undefined

  constructor(socket: WebSocket, bufferedBytes: number, report: (error: unknown) => void) {
    this.socket = socket
    this.#limit = bufferedBytes
    this.#report = report
    socket.on("pong", () => (this.#hasAnswered = true))
    // Pongs pile up like anything else.
    socket.on("ping", () => this.#hasRoom())
  }

  /** Whether so much waits that what the client can also read later should be left out. */
  get isBehind(): boolean {
    return this.#backlog() > this.#limit / 3
  }

  send(message: Buffer): void {
    if (!this.#hasRoom()) return
    if (this.#series === undefined) return this.socket.send(message, AS_TEXT)
    this.#waiting.push(message)
    this.#waitingBytes += message.length
  }

  /** Goes ahead of a series. `onSent` is called once the message has left the process. */
  reply(message: string, onSent?: () => void): void {
    if (this.#hasRoom()) this.socket.send(Buffer.from(message), AS_TEXT, onSent)
  }

  /** Sends a series of any size at the client's pace, in place of all that still waits. */
  sendSeries(messages: Iterator<string>): void {
    const isSending = this.#series !== undefined
    this.#series = messages
    this.#takeWaiting()
    if (!isSending) this.#sendPart()
  }

  /** Resolves once the socket has been given all that waits. */
  handedOver(): Promise<void> {
    return new Promise((resolve) => {
      if (this.#series === undefined) return resolve()
      this.#onSeriesSent = resolve
      this.socket.once("close", resolve)
    })
  }

  ping(): void {
    if (!this.#hasAnswered) return this.#drop("it did not answer a ping")
    this.#hasAnswered = false
    this.socket.ping()
  }

  #sendPart(): void {
    const part = this.#series?.next()
    this.#partBytes = 0
    if (part?.done === false) {
      const message = Buffer.from(part.value)
      this.#partBytes = message.length
      // A turn of the event loop between parts lets other clients be served.
      return this.socket.send(message, AS_TEXT, (error) => error || setImmediate(() => this.#sendPart()))
    }
    this.#series = undefined
    for (const message of this.#takeWaiting()) this.socket.send(message, AS_TEXT)
    this.#onSeriesSent?.()
  }

  #takeWaiting(): Array<Buffer> {
    this.#waitingBytes = 0
    return this.#waiting.splice(0)
  }

  #backlog(): number {
    return Math.max(0, this.socket.bufferedAmount - this.#partBytes) + this.#waitingBytes
  }

  #hasRoom(): boolean {
    if (this.#backlog() > this.#limit) this.#drop(`more than ${this.#limit} bytes waited for it`)
    return this.socket.readyState === this.socket.OPEN
  }

  #drop(reason: string): void {
    if (this.socket.readyState !== this.socket.OPEN) return
    // A close frame would only wait behind the rest.
    this.socket.terminate()
    this.#report(new Error(`A client of the feed was dropped: ${reason}.`))
  }
}
