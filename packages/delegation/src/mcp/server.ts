import { Server } from "@modelcontextprotocol/server"
import manifest from "../../../../package.json" with { type: "json" }
import type { Delegation } from "../api.ts"
import { toolDefinitions } from "../tools/definitions.ts"
import { createDispatcher } from "../tools/dispatcher.ts"
import type { Caller } from "../tools/types.ts"

/** The SDK's low-level server, since the dispatcher checks the arguments, and its errors are to be JSON too. */
export function serverFor(delegation: Delegation, caller: Caller): Server {
  const dispatch = createDispatcher(delegation, caller)
  const server = new Server({ name: "rollcall", version: manifest.version }, { capabilities: { tools: {} } })
  server.setRequestHandler("tools/list", () => ({ tools: toolDefinitions(delegation.roles) }))
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: { signal } }) => {
    const { isError, text, value } = await dispatch(params.name, params.arguments, { signal })
    return { isError, content: [{ type: "text", text }], structuredContent: { ...value } }
  })
  return server
}
