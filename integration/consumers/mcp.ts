// The tools over HTTP let a caller in only while its token holds.

import { equal } from "node:assert/strict"
import { createRollcall } from "agent-rollcall"
import { createDelegation } from "agent-rollcall/delegation"
import { serveHttp } from "agent-rollcall/delegation/mcp"

const delegation = createDelegation(createRollcall())
const server = await serveHttp(delegation)
const { token, revoke } = server.grant({ callerId: "chat-1" })

async function statusOfListing(bearer: string): Promise<number> {
  const response = await fetch(server.url, {
    method: "POST",
    headers: {
      authorization: `Bearer ${bearer}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
  })
  await response.text()
  return response.status
}

equal(new URL(server.url).hostname, "127.0.0.1")
equal(await statusOfListing("wrong"), 401)
equal(await statusOfListing(token), 200)
await revoke()
equal(await statusOfListing(token), 401)

await server.close()
await delegation.close()
