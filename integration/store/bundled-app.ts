// An app of the tree, the store and the feed, for a bundler. Its arguments are a recording and a database.

import { replayPath } from "agent-rollcall"
import { codex } from "agent-rollcall/codex"
import { serveFeed } from "agent-rollcall/feed"
import { connectFeed } from "agent-rollcall/feed/client"
import { openReader, openRollcall } from "agent-rollcall/store-sql"
import { WebSocket } from "ws"

async function main(recording: string, db: string) {
  const rollcall = await openRollcall({ db })
  await replayPath(rollcall, recording, { adapters: [codex] })
  await rollcall.close()

  const reader = await openReader({ db })
  const server = await serveFeed(reader)
  const client = connectFeed(server.url, { WebSocket })
  await new Promise<void>((resolve) => client.subscribe(() => client.getState().status === "live" && resolve()))
  for (const { name, status } of client.getState().subagents) console.log(name, status)
  client.close()
  await server.close()
  await reader.close()
}

main(process.argv[2], process.argv[3]).catch((error) => console.log(error.message))
