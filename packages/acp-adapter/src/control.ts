// A child may be cancelled only while its capabilities say so, and they often say so a moment after it starts.

import type { Control, ControlContext, Memory } from "@agent-rollcall/core/adapter"
import { type Context, keyOf } from "./context.ts"

/** How long a Stop waits for a child to allow it. */
const PATIENCE_MS = 1000

/** The Stops that wait, by session. A connection's translator and its control have only their memory in common. */
const waiting = new WeakMap<Memory, Map<string, Set<() => void>>>()

export function setCancellable({ local, id }: Context, isAllowed: boolean): void {
  if (!isAllowed) return local.delete(keyOf("cancel", id))
  local.set(keyOf("cancel", id), "")
  for (const wake of waiting.get(local)?.get(id) ?? []) wake()
}

export function openControl({ request, local }: ControlContext): Control {
  const stops = new Map<string, Set<() => void>>()
  waiting.set(local, stops)
  const isAllowed = (id: string): boolean => local.get(keyOf("cancel", id)) !== undefined

  const permission = (id: string) =>
    new Promise<void>((resolve) => {
      const wakers = stops.get(id) ?? new Set()
      const timer = setTimeout(wake, PATIENCE_MS).unref()
      function wake(): void {
        clearTimeout(timer)
        wakers.delete(wake)
        if (wakers.size === 0) stops.delete(id)
        resolve()
      }
      stops.set(id, wakers.add(wake))
    })

  return {
    // An agent may cancel every child along with their root.
    sparesOtherTurns: () => false,
    async stop({ id, parentId }) {
      if (parentId !== null && !isAllowed(id)) await permission(id)
      if (parentId !== null && !isAllowed(id)) return false
      await request("session/cancel", { sessionId: id })
      return true
    },
  }
}
