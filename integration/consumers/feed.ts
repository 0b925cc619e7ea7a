// The feed's client sees a tree, and the ACP export tells of it.

import { deepEqual, equal } from "node:assert/strict"
import { createRollcall, replayPath } from "agent-rollcall"
import { codex } from "agent-rollcall/codex"
import { serveFeed } from "agent-rollcall/feed"
import { exportAcp } from "agent-rollcall/feed/acp"
import { connectFeed } from "agent-rollcall/feed/client"
import { WebSocket } from "ws"

const rollcall = createRollcall()
const told = new Set<string>()
const exporter = exportAcp(
  ({ update }) => void (update.sessionUpdate === "subagent_update" && told.add(update.sessionId)),
)
rollcall.subscribe(exporter.onEvent, exporter)
await replayPath(rollcall, "recordings/demo/codex-nested.jsonl", { adapters: [codex] })
equal(told.size, 2)

const server = await serveFeed(rollcall)
const client = connectFeed(server.url, { WebSocket })
await new Promise<void>((resolve) => client.subscribe(() => client.getState().status === "live" && resolve()))
deepEqual(client.getState().subagents, rollcall.list())
client.close()
await server.close()
