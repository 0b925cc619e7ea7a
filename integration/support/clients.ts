// Each live client before a stand-in for its provider, which plays one turn of the root with so many children.

import { once } from "node:events"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { createServer, type ServerResponse } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { spawnAcp } from "@agent-rollcall/acp-adapter"
import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { connectCodex, spawnCodex } from "@agent-rollcall/codex-adapter"
import type { AgentClient } from "@agent-rollcall/node"
import type { Rollcall } from "@agent-rollcall/core"
import { connectOpenCode } from "@agent-rollcall/opencode-adapter"
import { onTestFinished } from "vitest"
import { WebSocketServer } from "ws"
import * as claude from "../../packages/claude-adapter/test/frames.ts"
import * as codex from "../../packages/codex-adapter/test/frames.ts"

export interface Play {
  readonly children: ReadonlyArray<string>
  /** Whether the children and the turn end. */
  readonly ends: boolean
  /** The file descriptor that a process closes afterwards. */
  readonly closes?: 0 | 1
}

export function tempFile(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-clients-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, name)
}

const codexFrames = ({ children, ends }: Play) => [
  codex.turn("started", "root"),
  ...children.flatMap((id) => [codex.spawned(id), codex.turn(ends ? "completed" : "started", id)]),
  ...(ends ? [codex.turn("completed", "root")] : []),
]

export const claudeFrames = ({ children, ends }: Play) =>
  [
    claude.init(),
    ...children.flatMap((id) => [claude.started(id, { is_backgrounded: false }), ...(ends ? [claude.ended(id)] : [])]),
    ...(ends ? [claude.result()] : []),
  ].map((frame) => ({ session_id: "root", ...frame }))

const acpFrames = ({ children, ends }: Play) =>
  children.flatMap((sessionId) =>
    [{ state: "running" }, ...(ends ? [{ state: "idle", stopReason: "end_turn" }] : [])].map((state) => ({
      method: "session/update",
      params: { sessionId: "root", update: { sessionUpdate: "subagent_update", sessionId, state } },
    })),
  )

export function openCodeRun(sessionID: string) {
  const prompt = { id: `ask-${sessionID}`, sessionID, role: "user", time: { created: 1 } }
  const step = { id: `step-${sessionID}`, sessionID, role: "assistant", parentID: prompt.id }
  return [prompt, { ...step, time: { created: 2, completed: 3 }, finish: "stop" }]
}

function openCodeEvents({ children }: Play) {
  const run = (sessionID: string) => [
    ...openCodeRun(sessionID).map((info) => ({ type: "message.updated", properties: { info } })),
    { type: "session.idle", properties: { sessionID } },
  ]
  const born = (id: string) => ({ type: "session.created", properties: { info: { id, parentID: "root" } } })
  const [prompt, ...end] = run("root")
  return [prompt, ...children.flatMap((id) => [born(id), ...run(id)]), ...end]
}

function puppet(frames: ReadonlyArray<object>, { closes }: Play) {
  const FRAMES = tempFile("frames.json")
  writeFileSync(FRAMES, JSON.stringify(frames))
  const bin = fileURLToPath(new URL("puppet.mjs", import.meta.url))
  return { bin, env: { PATH: process.env.PATH, FRAMES, CLOSE: closes?.toString() } }
}

/** It answers a prompt only after the whole turn. */
async function codexServer(play: Play) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 })
  server.on("connection", (socket) =>
    socket.on("message", (data) => {
      const { id, method } = JSON.parse(String(data))
      if (method === "turn/start") for (const frame of codexFrames(play)) socket.send(JSON.stringify(frame))
      if (id === undefined || method === "thread/read") return
      socket.send(JSON.stringify({ id, result: { thread: { id: "root" }, data: [] } }))
    }),
  )
  await once(server, "listening")
  onTestFinished(() => server.close())
  return { url: `ws://127.0.0.1:${server.address().port}`, reconnectAttempts: 0 }
}

/** `answer` gives the body for a path, and may play the turn on the stream. */
export async function openCodeServer(play: Play, answer: (path: string, playTurn: () => void) => unknown) {
  let stream: ServerResponse
  const tell = (event: object) => stream.write(`data: ${JSON.stringify(event)}\n\n`)
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0]
    if (path === "/global/event") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" })
      return tell({ type: "server.connected", properties: {} })
    }
    const body = await answer(path, () => openCodeEvents(play).forEach(tell))
    response.end(JSON.stringify(body ?? { id: "root", directory: "/app" }))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${server.address().port}`, reconnectAttempts: 0 }
}

type Open = (rollcall: Rollcall, play: Play) => Promise<AgentClient>

export const PROCESS_CLIENTS: Record<string, Open> = {
  spawnCodex: (rollcall, play) => spawnCodex(rollcall, puppet(codexFrames(play), play)),
  spawnClaude: (rollcall, play) => spawnClaude(rollcall, { ...puppet(claudeFrames(play), play), exactUsage: false }),
  spawnAcp: (rollcall, play) => spawnAcp(rollcall, puppet(acpFrames(play), play)),
}

export const CLIENTS: Record<string, Open> = {
  ...PROCESS_CLIENTS,
  connectCodex: async (rollcall, play) => connectCodex(rollcall, await codexServer(play)),
  connectOpenCode: async (rollcall, play) =>
    connectOpenCode(rollcall, await openCodeServer(play, (path, go) => void (path.endsWith("/prompt_async") && go()))),
}
