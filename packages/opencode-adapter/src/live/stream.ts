// One subscription to the server's events.

import { ConnectionClosed, ProviderUnavailable, RequestTimeout, type Rollcall } from "@agent-rollcall/core"
import type { Intake, Link } from "@agent-rollcall/node/adapter"
import { messageOf } from "@agent-rollcall/core/adapter"
import { createParser } from "eventsource-parser"
import type { Http } from "./http.ts"

/** `/event` shows one directory only. */
const ROUTE = "GET /global/event"

export interface EventStream extends Link {
  readonly drop: (cause: string) => void
}

/** Resolves at the first event, from which on none is missed. */
export function openStream(
  { clock, limits }: Rollcall,
  http: Http,
  intake: Intake,
  silenceMs: number,
  onData: (data: string) => void,
): Promise<EventStream> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController()
    const drop = (cause: string): void => controller.abort(new ConnectionClosed(cause))
    const expire = (): void => controller.abort(new RequestTimeout("opencode", ROUTE, http.timeoutMs))
    let cancelDeadline = clock.after(http.timeoutMs, expire)
    let isOpen = false
    let unparsedBytes = 0
    const parser = createParser({
      onEvent({ data }) {
        isOpen = true
        unparsedBytes = 0
        resolve({ ended, drop })
        if (!controller.signal.aborted) intake.add(() => onData(data))
      },
    })

    async function read({ headers, body }: Response): Promise<never> {
      if (body === null || !headers.get("content-type")?.startsWith("text/event-stream")) {
        throw new ProviderUnavailable("This server sends no event stream. Is the url that of `opencode serve`?")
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

    const ended: Promise<string> = http.exchange(ROUTE, {}, controller, read).catch((error) => {
      cancelDeadline()
      reject(error)
      return messageOf(error)
    })
  })
}
