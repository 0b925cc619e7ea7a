// One recorded run, live and saved. The child reasons, plans and runs three commands, of which two go on in the
// background. The app stops one of those, and gives the child a second run with another model, for which Codex
// first compacts its context. Then the other command fails.

import { fileURLToPath } from "node:url"
import { createRollcall, type RollcallOptions, type SendRequest } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { codex } from "../src/index.ts"
import { recording } from "./support.ts"

export const frames = recording("v1-panel")
export const WORKER: string = frames.find(({ result }) => result?.thread?.parentThreadId).result.thread.id
export const ROOT: string = frames.find(({ method }) => method === "thread/started").params.thread.id

export const isFirstEnd = ({ method, params }: (typeof frames)[number]) =>
  method === "turn/completed" && params.threadId === ROOT

export function attach(options: RollcallOptions = {}, request?: SendRequest) {
  const rollcall = createRollcall(options)
  const connection = rollcall.attach(codex, { request, time: "wire" })
  const push = (some: ReadonlyArray<unknown>) => some.forEach((frame) => connection.push(JSON.stringify(frame)))
  return { rollcall, connection, push }
}

export function live(some: ReadonlyArray<unknown> = frames, options: RollcallOptions = { transcripts: true }) {
  const { rollcall, push } = attach(options)
  push(some)
  return rollcall
}

export const SAVED = fileURLToPath(new URL("../../../recordings/saved/codex/v1-panel", import.meta.url))

export async function saved(options: RollcallOptions = {}, path = SAVED) {
  const rollcall = createRollcall(options)
  await replayPath(rollcall, path, { adapters: [codex] })
  return rollcall
}

const lists = frames.flatMap(({ result }) => (Array.isArray(result?.data) ? [result.data] : []))

/** What Codex answered about the child. */
export const answers = {
  thread: frames.find(({ result }) => result?.thread?.id === WORKER).result.thread,
  items: lists.find(([first]) => first?.item),
  turns: lists.find(([first]) => first?.itemsView),
}

/** A `request` function that notes its calls. A method with no handler is refused. */
export function server(handlers: Record<string, (params: Record<string, unknown>) => unknown>) {
  const calls: Array<[string, unknown]> = []
  const request: SendRequest = async (method, params) => {
    calls.push([method, params])
    if (!(method in handlers)) throw new Error(`No ${method} here.`)
    return handlers[method](params)
  }
  return { calls, request, methods: () => calls.map(([method]) => method) }
}
