import { createRollcall, manualClock } from "../src/index.ts"

/** A provider whose frames are signals: one, or a list of them. `at` on the first is the frame's time. */
export const signalAdapter = (name = "test") => ({
  name,
  detect: () => false,
  open: () => ({
    translate(frame) {
      const signals = [frame].flat()
      return { threadId: signals[0]?.id ?? null, signals, at: signals[0]?.at, isRequest: signals[0]?.type === "wait" }
    },
    sent: (frame) => [frame].flat(),
  }),
})

export const key = (name) => ({ key: name, sorts: true })
export const tokens = (inputTokens, outputTokens = 0) => ({ inputTokens, cachedInputTokens: 0, outputTokens })

export const root = (id = "root") => ({ type: "root", id })
export const register = (id, parentId = "root", more = {}) => ({ type: "register", id, parentId, ...more })
export const run = (id, name = "t1", more = {}) => ({ type: "run", id, run: key(name), ...more })
export const active = (id, more = {}) => ({ type: "active", id, ...more })
export const report = (id, status = "completed", more = {}) => ({ type: "report", id, status, ...more })
export const hint = (id, source, status, more = {}) => ({ type: "hint", id, source, status, ...more })
export const idle = (id, more = {}) => hint(id, "idle", "completed", more)
export const linger = (id, waiting = true) => ({ type: "linger", id, waiting })
export const ask = (id, requestId, more = {}) => ({ type: "wait", id, requestId, reason: "approval", ...more })
export const total = (id, spent, more = {}) => ({ type: "total", id, tokens: spent, ...more })
export const call = (id, messageId, spent, more = {}) => ({
  type: "call",
  id,
  messageId,
  tokens: spent,
  exact: true,
  ...more,
})

const output = (id, item, more) => ({ type: "output", id, item, ...more })
export const say = (id, text, more = {}) => output(id, { kind: "text", id: text, role: "assistant", text }, more)
export const toolCall = (id, callId) => output(id, { kind: "tool_call", id: callId, name: "shell", input: {} })
export const toolResult = (id, callId) => output(id, { kind: "tool_result", id: callId, output: "ok", isError: false })

/** A Rollcall on a manual clock, with one connection that has shown the root "root". */
export function setup({ limits, ...attachOptions } = {}) {
  const clock = manualClock(1000)
  const rollcall = createRollcall({ clock, limits })
  const events = []
  const diagnostics = []
  rollcall.subscribe((event) => void events.push(event))
  rollcall.onDiagnostic((diagnostic) => void diagnostics.push(diagnostic))
  const connection = rollcall.attach(signalAdapter(), attachOptions)
  connection.push(root())
  return {
    clock,
    rollcall,
    connection,
    events,
    diagnostics,
    get: rollcall.get,
    push: (...frames) => frames.map((frame) => connection.push(frame)).at(-1),
    /** The events since the last call, each as "type id status". */
    news: () => events.splice(0).map(({ type, subagent }) => `${type} ${subagent.id} ${subagent.status}`),
    codes: () => diagnostics.map(({ code }) => code),
  }
}

/** As `setup`, with the child "a" at work in the run "t1". */
export function working(options) {
  const context = setup(options)
  context.push(register("a"), run("a"))
  context.news()
  return context
}

export const ids = (subagents) => subagents.map(({ id }) => id)
export const nextTurn = () => new Promise((resolve) => setImmediate(resolve))
