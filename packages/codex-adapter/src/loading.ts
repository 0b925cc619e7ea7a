// Codex says `idle` when it loads a thread, as it does when a turn ends. That would complete a run that was killed
// with an earlier process. So for a thread that a response has shown as not loaded, the first `idle` is left out.

import type { Context } from "./context.ts"
import type { Thread } from "./wire.ts"

export function noteWhetherLoaded({ local }: Context, { id, status }: Thread): void {
  if (status?.type === "notLoaded") local.set(`not-loaded:${id}`, "yes")
  else if (status) local.delete(`not-loaded:${id}`)
}

export const mayBeLoaded = ({ local }: Context, id: string): boolean => local.get(`not-loaded:${id}`) === undefined

/** For a notification that shows the thread as loaded. True if it is the first to do so. */
export function noteLoaded({ local }: Context, id: string): boolean {
  const key = `not-loaded:${id}`
  if (local.get(key) === undefined) return false
  local.delete(key)
  return true
}
