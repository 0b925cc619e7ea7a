import { createRollcall, manualClock } from "../src/index.ts"
import { interrupted } from "./fake-provider.ts"
import { nextTurn, root, signalAdapter } from "./harness.ts"

export const describe = (id, facts) => ({ type: "describe", id, ...facts })
export const task = (id, taskId, status = "running", more = {}) => ({ type: "task", id, taskId, status, ...more })
export const think = (id, text) => ({ type: "thought", id, item: { kind: "reasoning", id: text, text } })
export const delta = (id, text) => ({ type: "delta", id, kind: "text", itemId: "m1", text })

/** A Rollcall with `options`, and a provider that has shown "root" and obeys Stop. `control` adds to its control half. */
export function panel({ control = {}, attach = {}, ...options } = {}) {
  const clock = manualClock(1000)
  const rollcall = createRollcall({ clock, ...options })
  const heard = { events: [], diagnostics: [], trips: [], asked: [] }
  rollcall.subscribe((event) => void heard.events.push(event))
  rollcall.onDiagnostic((diagnostic) => void heard.diagnostics.push(diagnostic))
  rollcall.onGuard((trip) => void heard.trips.push(trip))
  async function stop(thread) {
    heard.asked.push(thread.id)
    await Promise.resolve()
    push(interrupted(thread))
  }
  const connect = (more = {}) =>
    rollcall.attach(
      { ...signalAdapter(), control: () => ({ stop, ...control }) },
      { request: nextTurn, ...attach, ...more },
    )
  const connection = connect()
  const push = (...frames) => frames.forEach((frame) => connection.push(frame))
  push(root())
  return { rollcall, clock, connection, connect, push, get: rollcall.get, ...heard }
}

export function restored(rollcall, options = {}) {
  const copy = createRollcall({ clock: manualClock(1000), ...options })
  copy.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
  return copy
}
