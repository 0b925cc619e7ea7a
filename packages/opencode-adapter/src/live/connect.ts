import { ConnectionClosed, type Rollcall } from "@agent-rollcall/core"
import { type Link, Reconnector } from "@agent-rollcall/node/adapter"
import { messageOf } from "@agent-rollcall/core/adapter"
import { Http } from "./http.ts"
import type { OpenCodeClient, OpenCodeHttpOptions } from "./options.ts"
import { Session } from "./session.ts"
import { type EventStream, openStream } from "./stream.ts"

/** Joins a running `opencode serve`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectOpenCode(rollcall: Rollcall, options: OpenCodeHttpOptions): Promise<OpenCodeClient> {
  const reconnector = new Reconnector("opencode", rollcall.clock, options)
  const http = new Http(rollcall.clock, options)
  const hangUp = new AbortController()
  let stream: EventStream | undefined
  const session = new Session(rollcall, http, options, (cause) => stream?.drop(cause))
  void session.closed.then(() => hangUp.abort())

  async function subscribe(): Promise<Link> {
    stream = await openStream(rollcall, http, session.intake, reconnector.silenceMs, (data) =>
      session.inbox.receive(data),
    )
    return stream
  }

  /** Only after catching up, whose end lets the requests through again. */
  const watched = ({ ended }: Link): Link => ({ ended: ended.finally(() => session.suspend()) })

  async function rejoin(): Promise<Link> {
    try {
      return watched(await session.recover(subscribe))
    } catch (error) {
      stream?.drop(messageOf(error))
      throw error
    }
  }

  try {
    void reconnector.stayJoined(watched(await subscribe()), rejoin, hangUp.signal).then((reason) => session.end(reason))
  } catch (error) {
    session.end(new ConnectionClosed(messageOf(error)))
    throw error
  }
  return session.client()
}
