#!/usr/bin/env node
// Speaks just enough of Claude Code's stream-json for `rollcall run`. The prompt names the scenario.

import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { connect } from "node:net"
import { createInterface } from "node:readline"

const session_id = process.argv.find((arg) => arg.startsWith("--session-id=")).split("=")[1]
const send = (frame) => console.log(JSON.stringify({ ...frame, session_id }))
const system = (subtype, fields) => send({ type: "system", subtype, ...fields })
const spawn = (id, description = id) =>
  system("task_started", { task_id: id, tool_use_id: `call-${id}`, description, task_type: "local_agent" })
const end = (id, status, summary) =>
  system("task_notification", { task_id: id, tool_use_id: `call-${id}`, status, summary })
const result = (text, more) => send({ type: "result", subtype: "success", is_error: false, result: text, ...more })
const showPid = () => writeFileSync(process.env.PID_FILE, String(process.pid))
const keepAlive = () => setInterval(() => {}, 1000)

const scenarios = {
  background() {
    spawn("a", "scout\x1b[2J")
    result("The answer.\nIts second line.")
    setTimeout(() => end("a", "completed", "Found it."), 300)
  },
  settings: () => result(`${process.argv.at(-1)} ${process.cwd()} ${process.env.PASSED}`),
  fail: () => result("The model refused.", { is_error: true }),
  die() {
    spawn("a")
    result("Started.")
    console.error(`${"noise\n".repeat(2000)}out of memory`)
    process.exitCode = 7
    process.stdin.destroy()
  },
  approval() {
    spawn("a")
    const request = { subtype: "can_use_tool", tool_name: "Bash", input: { command: "make clean" }, agent_id: "a" }
    send({ type: "control_request", request_id: "ask", request: { ...request, tool_use_id: "call-bash" } })
  },
  hang: () => ["a", "b"].forEach((id) => spawn(id)),
  spend() {
    for (const id of ["b", "a"]) spawn(id)
    for (let n = 0; n < 8; n++) {
      const usage = { input_tokens: 150_000, output_tokens: 1 }
      const message = { id: `m${n}`, model: process.env.MODEL, role: "assistant", content: [], usage }
      send({ type: "assistant", parent_tool_use_id: "call-a", message })
    }
  },
  bill: () => result("Done.", { total_cost_usd: 1.25, usage: { input_tokens: 10, output_tokens: 1 } }),
  shell() {
    system("task_started", {
      task_id: "s",
      description: "make\x1b[2J watch",
      task_type: "local_bash",
      is_backgrounded: true,
    })
    end("s", "completed")
    result("Done.")
  },
  stubborn() {
    keepAlive()
    spawn("a")
    spawn("deaf")
  },
  chatter() {
    let count = 0
    setInterval(() => spawn(`c${count++}`), 50).unref()
  },
}

function onRequest({ request_id, request }) {
  if (process.env.MUTE) {
    showPid()
    keepAlive()
    return
  }
  send({ type: "control_response", response: { subtype: "success", request_id, response: {} } })
  if (request.subtype === "interrupt") {
    result(undefined, { subtype: "error_during_execution", is_error: true, terminal_reason: "aborted_streaming" })
  }
  if (request.subtype === "stop_task" && request.task_id !== "deaf") end(request.task_id, "stopped")
}

if (process.env.ENV_FILE) writeFileSync(process.env.ENV_FILE, JSON.stringify(process.env))
if (process.env.LIFELINE_PORT) {
  // The test sees this connection close when the process ends.
  const lifeline = connect(Number(process.env.LIFELINE_PORT), "127.0.0.1")
  await once(lifeline, "connect")
  lifeline.unref()
}

for await (const line of createInterface({ input: process.stdin })) {
  const frame = JSON.parse(line)
  if (frame.type === "control_request") onRequest(frame)
  else if (frame.type === "control_response") {
    end("a", "completed")
    result(`The answer was ${frame.response.response.behavior}.`)
  } else {
    system("init")
    showPid()
    scenarios[frame.message.content]()
  }
}
