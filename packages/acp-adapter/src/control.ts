// A child may be cancelled only while its capabilities say so, and they often say so a moment after it starts.

import type { Control, ControlContext, Memory } from "@agent-rollcall/core/adapter"
import { type Context, keyOf } from "./context.ts"

/** How long a Stop waits for a child to allow it. */
const PATIENCE_MS = 1000

/** The Stops that wait, by session. A connection's translator and its control have only their memory in common. */
const waiting = new WeakMap<Memory, Map<string, () => void>>()

export function setCancellable({ local, id }: Context, isAllowed: boolean): void {
  if (!isAllowed) return local.delete(keyOf("cancel", id))
  local.set(keyOf("cancel", id), "")
  waiting.get(local)?.get(id)?.()
}

export function openControl({ request, local, clock }: ControlContext): Control {
  const stops = new Map<string, () => void>()
  waiting.set(local, stops)
  /** A child that is asked again while it waits gets one cancel for both. */
  const waits = new Map<string, Promise<boolean>>()
  const isAllowed = (id: string): boolean => local.get(keyOf("cancel", id)) !== undefined

  const permission = (id: string) =>
    new Promise<void>((resolve) => {
      const cancelTimer = clock.after(PATIENCE_MS, wake)
      function wake(): void {
        cancelTimer()
        stops.delete(id)
        resolve()
      }
      stops.set(id, wake)
    })

  async function cancel(id: string): Promise<boolean> {
    await request("session/cancel", { sessionId: id })
    return true
  }

  async function cancelOnceAllowed(id: string): Promise<boolean> {
    await permission(id)
    waits.delete(id)
    return isAllowed(id) && cancel(id)
  }

  return {
    // An agent may cancel every child along with their root.
    sparesOtherTurns: () => false,
    async stop({ id, parentId }) {
      if (parentId === null || isAllowed(id)) return waits.get(id) ?? cancel(id)
      const wait = waits.get(id) ?? cancelOnceAllowed(id)
      waits.set(id, wait)
      return wait
    },
  }
}
