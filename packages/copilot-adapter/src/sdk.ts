// A session of `@github/copilot-sdk`, which the app keeps.

import type { AttachOptions, Connection, Rollcall } from "@agent-rollcall/core"
import { fieldsOf, type SendRequest } from "@agent-rollcall/core/adapter"
import { copilot } from "./adapter.ts"

/** What is used of the SDK's `CopilotSession`. */
export interface CopilotSdkSession {
  readonly sessionId: string
  readonly rpc: object
  on(handler: (event: { readonly type: string }) => void): () => void
}

/** The SDK has `session.tasks.cancel` as `session.rpc.tasks.cancel`, and so on. */
const requestOver =
  ({ rpc }: CopilotSdkSession): SendRequest =>
  async (method, params) => {
    const [, ...path] = method.split(".")
    const call = path.reduce<unknown>((holder, name) => fieldsOf(holder)[name], rpc)
    if (typeof call !== "function") throw new Error(`This version of @github/copilot-sdk has no ${method}.`)
    return call(params)
  }

/**
 * Follows a session of `@github/copilot-sdk`, with Stop and input. Call it before the first prompt, and `end` the
 * connection when you disconnect the session or its client stops.
 */
export function attachCopilotSession(
  rollcall: Rollcall,
  session: CopilotSdkSession,
  options: Omit<AttachOptions, "request"> = {},
): Connection {
  const { sessionId } = session
  const connection = rollcall.attach(copilot, { ...options, request: requestOver(session) })
  connection.declareRoot(sessionId)
  const stopListening = session.on((event) => void connection.push({ sessionId, event }))
  const { end } = connection
  return Object.assign(connection, {
    end(...reason: Parameters<Connection["end"]>) {
      stopListening()
      return end(...reason)
    },
  })
}
