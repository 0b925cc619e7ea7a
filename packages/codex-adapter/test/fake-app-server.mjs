#!/usr/bin/env node
// Stands in for `codex app-server` on stdio. Each method below makes it misbehave in one way.

import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"

const write = (data) => new Promise((resolve) => process.stdout.write(data, resolve))
const send = (frame) => write(`${JSON.stringify(frame)}\n`)
let onAnswer = () => {}
let busyCount = 0

const METHODS = {
  initialize: (id) => process.argv.includes("--mute") || send({ id, result: {} }),
  "thread/start": (id, params) => send({ id, result: { thread: { id: "root" }, params } }),
  "thread/read": (id, { threadId }) =>
    send({
      id,
      result: { thread: { id: threadId, parentThreadId: "root", agentNickname: "Ada", agentRole: "scout" } },
    }),
  "thread/loaded/list": (id) => send({ id, result: { data: [] } }),
  "thread/unsubscribe": (id) => send({ id, result: {} }),
  async emit(id, { frames }) {
    for (const frame of frames) await send(frame)
    await send({ id, result: {} })
  },
  // Its own request has the id of the one that it is serving.
  ask(id, request) {
    onAnswer = (answer) => send({ id, result: answer })
    return send({ id, ...request })
  },
  busy: (id, { times }) =>
    send(busyCount++ < times ? { id, error: { code: -32001, message: "Overloaded." } } : { id, result: busyCount }),
  leak: (id) => send({ id, error: { code: -32600, message: `Bad key ${process.env.FAKE_KEY}.` } }),
  async noise(id) {
    await write('Update available!\n"text"\n{"id":\n')
    await new Promise((resolve) => process.stderr.write("x".repeat(8_000_000), resolve))
    const bytes = Buffer.from(`${JSON.stringify({ id, result: "🙂" })}\n`)
    await write(bytes.subarray(0, -5))
    await sleep(30)
    await write(bytes.subarray(-5))
  },
  huge: (id) => send({ id, result: "x".repeat(20_000_000) }),
  crash: () => process.stderr.write(`panic with ${process.env.FAKE_KEY}`, () => process.exit(3)),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, ...answer } = JSON.parse(line)
  await (method === undefined ? onAnswer(answer) : METHODS[method]?.(id, params))
}
