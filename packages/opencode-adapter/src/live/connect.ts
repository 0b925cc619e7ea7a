import { ConnectionClosed, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import { Http } from "./http.ts"
import type { OpenCodeClient, OpenCodeHttpOptions } from "./options.ts"
import { Session } from "./session.ts"
import { type EventStream, openStream } from "./stream.ts"

function checkTiming({ silenceMs, reconnectAttempts, reconnectDelayMs }: OpenCodeHttpOptions): void {
  for (const [name, value] of Object.entries({ silenceMs, reconnectAttempts, reconnectDelayMs })) {
    const least = name === "reconnectAttempts" ? 0 : 1
    if (value === undefined || value >= least) continue
    throw new RangeError(`${name} must be at least ${least}, not ${value}.`)
  }
}

/** Joins a running `opencode serve`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectOpenCode(rollcall: Rollcall, options: OpenCodeHttpOptions): Promise<OpenCodeClient> {
  checkTiming(options)
  const { silenceMs = 30_000, reconnectAttempts = 10, reconnectDelayMs = 250 } = options
  const http = new Http(rollcall.clock, options)
  let stream: EventStream | undefined
  let wake = (): void => {}
  const session = new Session(rollcall, http, options, (cause) => stream?.drop(cause))
  const subscribe = () => openStream(rollcall, http, silenceMs, (data) => session.inbox.receive(data))
  void session.closed.then(() => wake())

  /** The jitter keeps those who failed together from coming back together. */
  const backOff = (attempt: number): Promise<void> =>
    new Promise((resolve) => {
      const ms = reconnectDelayMs * Math.min(40, 2 ** attempt) * (0.5 + Math.random() / 2)
      const cancel = rollcall.clock.after(ms, resolve, { keepAlive: true })
      wake = () => {
        cancel()
        resolve()
      }
    })

  async function rejoin(cause: string): Promise<void> {
    session.suspend()
    let lastFailure = cause
    for (let attempt = 0; attempt < reconnectAttempts && !session.hasEnded; attempt++) {
      await backOff(attempt)
      try {
        return await session.recover(async () => (stream = await subscribe()))
      } catch (error) {
        lastFailure = messageOf(error)
        stream?.drop(lastFailure)
        if (error instanceof Unauthorized) break
      }
    }
    session.end(new ConnectionClosed(`The connection to opencode was lost. ${lastFailure}`))
  }

  async function stayJoined(): Promise<void> {
    while (stream !== undefined && !session.hasEnded) await rejoin(await stream.ended)
  }

  try {
    stream = await subscribe()
  } catch (error) {
    session.end(new ConnectionClosed(messageOf(error)))
    throw error
  }
  void stayJoined()
  return session.client()
}
