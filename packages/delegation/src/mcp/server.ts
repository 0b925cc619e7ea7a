import { messageOf } from "@agent-rollcall/core/adapter"
import {
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server"
import type { Delegation } from "../api.ts"
import { callsOf, isRefusal, UnknownTool, type Waiting } from "../tools/calls.ts"
import { type Caller, toolDefinitions } from "../tools/definitions.ts"
import { capped, outputSchemaOf } from "./answers.ts"

import manifest from "../../../../package.json" with { type: "json" }

const PROGRESS_MS = 1000

export interface ServerOptions {
  readonly onError?: ((error: Error) => void) | undefined
  /** For a transport on which the SDK does not see a call's cancel. Returns what to call at the call's end. */
  readonly onCall?: (id: RequestId, abort: () => void) => () => void
  /** Once it aborts, each call is answered with an error, the open ones too. */
  readonly revoked?: AbortSignal | undefined
}

const resultOf = (isError: boolean, value: object) => ({
  isError,
  content: [{ type: "text" as const, text: JSON.stringify(value) }],
  structuredContent: { ...value },
})

/** Progress is the time waited, since it must grow with each notification. Returns what ends it. */
function sendProgress({ _meta, notify }: ServerContext["mcpReq"], waiting: () => Waiting | undefined): () => void {
  const progressToken = _meta?.progressToken
  if (progressToken === undefined) return () => {}
  let progress = 0
  const timer = setInterval(() => {
    progress += PROGRESS_MS
    const wait = waiting()
    const about = wait && { total: Math.max(progress, wait.timeoutMs), message: wait.describe() }
    // It fails only if the client has gone, which ends the call too.
    notify({ method: "notifications/progress", params: { progressToken, progress, ...about } }).catch(() => {})
  }, PROGRESS_MS)
  return () => clearInterval(timer)
}

/** The SDK's low-level server, since the tools check their own arguments, and their errors are to be JSON too. */
export function serverFor(delegation: Delegation, caller: Caller, options: ServerOptions): Server {
  const { onError, onCall, revoked } = options
  const call = callsOf(delegation, caller)
  const server = new Server({ name: "rollcall", version: manifest.version }, { capabilities: { tools: {} } })

  server.setRequestHandler("tools/list", () => ({
    tools: toolDefinitions(delegation.roles).map((tool) => ({ ...tool, outputSchema: outputSchemaOf(tool.name) })),
  }))

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const cancelled = new AbortController()
    const signal = AbortSignal.any([mcpReq.signal, cancelled.signal])
    let waiting: Waiting | undefined
    const abort = () => cancelled.abort()
    const endCall = onCall?.(mcpReq.id, abort)
    // In `AbortSignal.any`, a signal that lives so long would keep something of every call.
    revoked?.addEventListener("abort", abort)
    const endProgress = sendProgress(mcpReq, () => waiting)
    try {
      revoked?.throwIfAborted()
      signal.throwIfAborted()
      const answer = await call(params.name, params.arguments, { signal, onWait: (wait) => (waiting = wait) })
      // Nobody will learn this child's id, so nobody could wait for it or stop it.
      if (signal.aborted && params.name === "spawn_subagent" && "id" in answer) {
        await delegation.cancel(answer.id, "The call that spawned it was cancelled.")
      }
      signal.throwIfAborted()
      return resultOf(false, capped(answer))
    } catch (cause) {
      if (revoked?.aborted) throw new ProtocolError(ProtocolErrorCode.InternalError, "The token was revoked.")
      if (signal.aborted) throw new ProtocolError(ProtocolErrorCode.InternalError, "The call was cancelled.")
      if (isRefusal(cause)) return resultOf(true, { error: cause.message })
      if (cause instanceof UnknownTool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, cause.message)
      const fault = new Error(`The server failed in ${params.name}: ${messageOf(cause)}`, { cause })
      onError?.(fault)
      throw new ProtocolError(ProtocolErrorCode.InternalError, fault.message)
    } finally {
      endProgress()
      revoked?.removeEventListener("abort", abort)
      endCall?.()
    }
  })
  return server
}
