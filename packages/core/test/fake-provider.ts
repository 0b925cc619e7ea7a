import { createRollcall, manualClock } from "../src/index.ts"
import { key, nextTurn, register, report, root, run, signalAdapter } from "./harness.ts"

/** An adapter whose control half passes each Stop on as the request "stop". */
export const stoppable = (more = {}) => ({
  ...signalAdapter(),
  control: ({ request }) => ({ stop: (thread) => request("stop", thread), ...more }),
})

export const interrupted = ({ id, runKey }) => report(id, "interrupted", runKey === null ? {} : { run: key(runKey) })

/** The frames of a child that is at work. */
export const spawn = (id, parentId = "root") => [register(id, parentId), run(id)]

/** A provider whose root is in the turn "t1". Its threads obey Stop, but for those that have an entry in `replies`. */
export function provider({ replies = {}, control, ...attachOptions } = {}) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const asked = []
  const diagnostics = []
  rollcall.onDiagnostic(({ message }) => void diagnostics.push(message))
  const push = (...frames) => frames.forEach((frame) => connection.push(frame))
  const obey = async (thread) => {
    await Promise.resolve()
    push(interrupted(thread))
  }
  const request = (_, thread) => {
    asked.push(thread.id)
    return (replies[thread.id] ?? obey)(thread, obey)
  }
  const connection = rollcall.attach(stoppable(control), { request, ...attachOptions })
  push(root(), run("root"))

  /** Lets time pass until `promise` settles. Gives its value, and how long it took. */
  async function timed(promise) {
    const start = clock.now()
    const outcome = { isDone: false }
    promise.finally(() => (outcome.isDone = true)).catch(() => {})
    for (await nextTurn(); !outcome.isDone; await nextTurn()) {
      if (clock.now() - start > 60_000) throw new Error("It never ended.")
      clock.advance(100)
    }
    return { ...(await promise), ms: clock.now() - start }
  }

  const statuses = () => Object.fromEntries(rollcall.list().map(({ id, status }) => [id, status]))
  const stop = (id = "root", options) => timed(rollcall.stop(id, options))
  return { rollcall, connection, clock, asked, diagnostics, push, timed, stop, statuses }
}

export const ignore = async () => {}
