// A child may be cancelled only while its capabilities say so, and they often say so a moment after it starts.

import type { Control, ControlContext, Memory } from "@agent-rollcall/core/adapter"
import { type Context, keyOf, runKeyOf } from "./context.ts"

/** How long a Stop waits for a child to allow it. */
const PATIENCE_MS = 1000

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

  return {
    // An agent may cancel every child along with their root.
    sparesOtherTurns: () => false,
    stop({ id, parentId }) {
      const isAllowed = parentId === null || local.get(keyOf("cancel", id)) !== undefined
      if (isAllowed && !waits.has(id)) return cancel(id)
      askedRuns.set(id, runKeyOf({ shared, local, id }))
      const wait = waits.get(id) ?? cancelOnceAllowed(id)
      waits.set(id, wait)
      return wait
    },
  }
}
