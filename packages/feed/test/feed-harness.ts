import { createRollcall, manualClock } from "@agent-rollcall/core"
import { once } from "node:events"
import { createServer } from "node:http"
import { onTestFinished, vi } from "vitest"
import { WebSocket } from "ws"
import { connectFeed } from "../src/client/index.ts"
import { createFeed } from "../src/server/feed.ts"
import { History, subscribeSink } from "../src/server/history.ts"

/** A provider whose frames are signals. */
const adapter = {
  name: "test",
  detect: () => false,
  open: () => ({ translate: (signal) => ({ threadId: signal.id, signals: [signal] }) }),
  control: ({ request }) => ({
    stop: (thread) => request("stop", thread),
    stopTask: ({ id, owner }) => request("stopTask", { id: owner.id, taskId: id }),
    send: ({ id }, text) => request("send", { id, text }),
  }),
}

/** Children that do as they are told, and obey Stop unless `onStop` is given. */
export function tree(rollcall = createRollcall({ clock: manualClock(1000) }), onStop?) {
  const sent = []
  async function request(method, { id, taskId, text }) {
    if (method === "stopTask") return task(id, taskId, "interrupted")
    if (method === "send") return text === "refuse" ? Promise.reject(new Error("It is busy.")) : sent.push([id, text])
    return onStop ? onStop(id) : end(id, "interrupted")
  }
  const { push } = rollcall.attach(adapter, { request })
  const run = (id, key) => push({ type: "run", id, run: { key, sorts: true } })
  const end = (id, status = "completed") => push({ type: "report", id, status })
  function spawn(id, rootId = "root", details = {}) {
    push({ type: "root", id: rootId })
    push({ type: "register", id, parentId: rootId, ...details })
    run(id, "t1")
  }
  const act = (id, activity) => push({ type: "output", id, activity })
  const say = (id, text) => push({ type: "output", id, item: { kind: "text", id: text, role: "assistant", text } })
  const wait = (id, requestId = "q") => push({ type: "wait", id, requestId, reason: "approval" })
  const unwait = (id) => push({ type: "unwait", id, requestId: "q" })
  const task = (id, taskId, status = "running") => push({ type: "task", id, taskId, status, kind: "shell" })
  const write = (id, itemId, text, kind = "text") => push({ type: "delta", id, kind, itemId, text })
  const spend = (id, inputTokens) =>
    push({ type: "total", id, tokens: { inputTokens, cachedInputTokens: 0, outputTokens: 0 } })
  const verbs = { push, spawn, run, end, act, say, wait, unwait, task, write, spend }
  return { rollcall, clock: rollcall.clock, sent, ...verbs }
}

export function recordHistory(rollcall) {
  const history = new History()
  subscribeSink(rollcall, history)
  return history
}

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 })

export async function listening(handler?) {
  const server = createServer(handler)
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close())
  return { server, origin: `http://127.0.0.1:${server.address().port}` }
}

/** A feed on a server of its own. `cut` breaks every connection, as a network would. */
export async function mounted(source, options = {}) {
  const { server, origin } = await listening()
  const sockets = []
  const errors = []
  server.on("connection", (socket) => sockets.push(socket))
  const authorize = () => ({ roots: "all", canStop: true })
  const feed = createFeed(source, { server, authorize, onError: (error) => errors.push(error.message), ...options })
  onTestFinished(feed.close)
  const cut = () => sockets.splice(0).forEach((socket) => socket.destroy())
  return { feed, server, sockets, errors, cut, origin, url: `${origin}/rollcall` }
}

/** Our client. `heard` has every message that it got. */
export function client(url, options = {}) {
  const heard = []
  class Tapped extends WebSocket {
    constructor(target) {
      super(target)
      this.on("message", (data) => heard.push(JSON.parse(data)))
    }
  }
  const feed = connectFeed(url, { WebSocket: Tapped, maxRetryMs: 20, ...options })
  onTestFinished(feed.close)
  return {
    ...feed,
    heard,
    ids: () => feed.getState().subagents.map(({ id }) => id),
    count: (type) => heard.filter((message) => message.type === type).length,
    is: (status) => until(() => feed.getState().status === status),
  }
}

export async function live(url, options?) {
  const own = client(url, options)
  await own.is("live")
  return own
}

/** A watch of one child. `seen` has every state that it was in. */
export function watching(own, id) {
  const seen = []
  const end = own.watch(id, (transcript) => seen.push(transcript))
  return {
    seen,
    end,
    now: () => seen.at(-1),
    texts: () => seen.at(-1).items.map(({ text }) => text),
    drafts: () => seen.at(-1).drafts.map(({ text, mayLackStart }) => (mayLackStart ? `…${text}` : text)),
    current: () => until(() => seen.at(-1).isCurrent),
  }
}

/** A bare socket. `closed` gives the close code, or the error of the handshake. */
export function raw(url, options?) {
  const socket = new WebSocket(url, options)
  const heard = []
  socket.on("message", (data) => heard.push(JSON.parse(data)))
  const closed = new Promise((resolve) => socket.on("close", resolve).on("error", ({ message }) => resolve(message)))
  onTestFinished(() => socket.terminate())
  return { socket, heard, closed, current: () => until(() => heard.find(({ type }) => type === "current")) }
}
