#!/usr/bin/env node
// Stands in for Codex, Claude Code or an ACP agent. It grants every request. At a prompt it writes the frames in the
// file FRAMES, and then closes the file descriptor CLOSE, if there is one, and lives on.

import { closeSync, readFileSync, readSync, writeSync } from "node:fs"

const { FRAMES, CLOSE } = process.env
const RESULT = { protocolVersion: 1, sessionId: "root", thread: { id: "root" }, data: [] }
const send = (frame) => writeSync(1, `${JSON.stringify(frame)}\n`)

// Node's own streams would keep the descriptors open.
function* lines() {
  const chunk = Buffer.alloc(65_536)
  let rest = ""
  for (let size = readSync(0, chunk); size > 0; size = readSync(0, chunk)) {
    const parts = (rest + chunk.toString("utf8", 0, size)).split("\n")
    rest = parts.pop()
    yield* parts
  }
}

for (const line of lines()) {
  const { id, method, type, request_id } = JSON.parse(line)
  const isPrompt = type === "user" || method === "turn/start" || method === "session/prompt"
  if (isPrompt) for (const frame of JSON.parse(readFileSync(FRAMES, "utf8"))) send(frame)
  if (isPrompt && CLOSE !== undefined) {
    closeSync(Number(CLOSE))
    setInterval(() => {}, 1000)
    break
  }
  if (type === "control_request") send({ type: "control_response", response: { request_id, subtype: "success" } })
  else if (id !== undefined && method !== "thread/read") {
    send({ id, result: method === "session/prompt" ? { stopReason: "end_turn" } : RESULT })
  }
}
