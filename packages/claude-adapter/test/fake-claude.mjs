#!/usr/bin/env node
// Stands in for `claude`. A prompt is a JSON list of steps, which it plays in order. MODE spoils its start.

import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"

const sessionId = process.argv.find((arg) => /^--(session-id|resume)=/.test(arg)).split("=")[1]
const lineOf = (frame) => `${JSON.stringify({ session_id: sessionId, ...frame })}\n`
const write = (data, stream = process.stdout) => new Promise((resolve) => stream.write(data, resolve))
let onAnswer = () => {}

async function play(step) {
  if (step.raw) return write(step.raw)
  if (step.stderr) return write(step.stderr.repeat(step.times ?? 1), process.stderr)
  if (step.exit) return process.exit(step.exit)
  if (step.huge) return write(lineOf({ ...step.frame, summary: "x".repeat(step.huge) }))
  if (step.splitIn) {
    const bytes = Buffer.from(lineOf(step.frame))
    const cut = bytes.indexOf(step.splitIn) + 1
    await write(bytes.subarray(0, cut))
    await sleep(20)
    return write(bytes.subarray(cut))
  }
  await write(lineOf(step))
  if (step.type !== "control_request" || step.isWithdrawn) return
  const answer = await new Promise((resolve) => (onAnswer = resolve))
  await write(lineOf({ type: "result", result: JSON.stringify(answer) }))
}

async function playAll(steps) {
  for (const step of steps) await play(step)
}

let initialize
for await (const line of createInterface({ input: process.stdin })) {
  const { type, request_id, request, response, message, uuid } = JSON.parse(line)
  if (type === "user") void playAll(JSON.parse(message.content.replaceAll("THIS_PROMPT", uuid)))
  if (type === "control_response") onAnswer(response)
  if (type !== "control_request" || process.env.MODE === "mute") continue
  initialize ??= request
  const reply =
    request.subtype === "nonsense"
      ? { subtype: "error", error: `Unsupported, with ${process.env.ANTHROPIC_API_KEY}` }
      : { subtype: "success", response: { initialize, args: process.argv.slice(2), cwd: process.cwd() } }
  await write(`${JSON.stringify({ type: "control_response", response: { request_id, ...reply } })}\n`)
}
