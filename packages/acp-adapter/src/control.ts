// A child may be cancelled only while its capabilities say so, and they often say so a moment after it starts.

import { type Control, type ControlContext, fieldsOf, type Memory, type ThreadRef } from "@agent-rollcall/core/adapter"
import { type Context, isAtRest, keyOf, runKeyOf } from "./context.ts"
import { cancellableTasksOf, cancelOfTask, taskListeners } from "./tasks.ts"

/** How long a Stop waits for a child to allow it. */
const PATIENCE_MS = 1000

const INVALID_PARAMS = -32602

/** Ends a Stop's wait, with whether the child may now be cancelled. */
type Wake = (isAllowed: boolean) => void

/** The Stops that wait, by session. A connection's translator and its control have only their memory in common. */
const waiting = new WeakMap<Memory, Map<string, Wake>>()

export function setCancellable({ local, id }: Context, isAllowed: boolean): void {
  if (!isAllowed) return local.delete(keyOf("cancel", id))
  local.set(keyOf("cancel", id), "")
  waiting.get(local)?.get(id)?.(true)
}

/** The run has ended by itself. A cancel that still waited would hit the next one. */
export const dropWaitingCancel = ({ local, id }: Context): void => waiting.get(local)?.get(id)?.(false)

export function openControl({ request, shared, local, clock }: ControlContext): Control {
  const wakes = new Map<string, Wake>()
  waiting.set(local, wakes)
  /** A child that is asked again while it waits gets one cancel for both. */
  const waits = new Map<string, Promise<boolean>>()

  /** The run for which each of those was last asked. */
  const askedRuns = new Map<string, string | undefined>()

  async function cancel(id: string): Promise<boolean> {
    await request("session/cancel", { sessionId: id })
    return true
  }

  const permission = (id: string) =>
    new Promise<boolean>((resolve) => {
      const cancelTimer = clock.after(PATIENCE_MS, () => wake(false))
      function wake(isAllowed: boolean): void {
        cancelTimer()
        wakes.delete(id)
        if (!isAllowed) for (const map of [waits, askedRuns]) map.delete(id)
        resolve(isAllowed)
      }
      wakes.set(id, wake)
    })

  async function cancelOnceAllowed(id: string): Promise<boolean> {
    if (!(await permission(id))) return false
    const asked = askedRuns.get(id)
    waits.delete(id)
    askedRuns.delete(id)
    // The leave may be for a later run, which nobody has asked to stop.
    return (asked === undefined || asked === runKeyOf({ shared, local, id })) && cancel(id)
  }

  function stopRun({ id, parentId }: ThreadRef): Promise<boolean> {
    const isAllowed = parentId === null || local.get(keyOf("cancel", id)) !== undefined
    if (isAllowed && !waits.has(id)) return cancel(id)
    askedRuns.set(id, runKeyOf({ shared, local, id }))
    const wait = waits.get(id) ?? cancelOnceAllowed(id)
    waits.set(id, wait)
    return wait
  }

  async function cancelTask(id: string, handle: string): Promise<boolean> {
    const asked = cancelOfTask({ shared, local, id }, handle)
    if (asked !== undefined) await request(...asked)
    return asked !== undefined
  }

  /** The run in which each session was stopped, and the tasks that were cancelled since. */
  const stopped = new Map<string, { readonly run: string | undefined; readonly handles: Set<string> }>()

  /** One that has just ended is refused, which is no failure. */
  function cancelNewTasks(id: string, asked: Set<string>): Array<Promise<unknown>> {
    const handles = cancellableTasksOf({ shared, local, id }).filter((handle) => !asked.has(handle))
    return handles.map((handle) => {
      asked.add(handle)
      return cancelTask(id, handle).catch((error) => {
        if (fieldsOf(error).code !== INVALID_PARAMS) throw error
      })
    })
  }

  /** `session/cancel` leaves them running. */
  function cancelTasks(id: string): Array<Promise<unknown>> {
    const handles = new Set<string>()
    stopped.set(id, { run: runKeyOf({ shared, local, id }), handles })
    return cancelNewTasks(id, handles)
  }

  // The command of a run that is cancelled may only then become a task. If it outlasts this, the Stop says so.
  taskListeners.set(local, (id) => {
    const { run, handles } = stopped.get(id) ?? {}
    if (handles === undefined) return
    queueMicrotask(() => {
      if (run === runKeyOf({ shared, local, id })) void Promise.allSettled(cancelNewTasks(id, handles))
    })
  })

  return {
    // An agent may cancel every child along with their root.
    sparesOtherTurns: () => false,
    async stop(thread, { turnId }) {
      const { id, parentId } = thread
      const isResting = parentId !== null && isAtRest({ shared, local, id })
      const mayCancel = local.get(keyOf("cancel", id)) !== undefined
      // A root's tasks may be of any of its turns.
      const tasks = parentId !== null || turnId === undefined ? cancelTasks(id) : []
      const waitsOnTasks = isResting && !mayCancel && tasks.length > 0
      const [wasAsked] = await Promise.all([waitsOnTasks || stopRun(thread), ...tasks])
      return wasAsked
    },
    cleanUp: async (children) => void (await Promise.all(children.flatMap(({ id }) => cancelNewTasks(id, new Set())))),
    stopTask: ({ owner, handle }) => cancelTask(owner.id, handle ?? ""),
  }
}
