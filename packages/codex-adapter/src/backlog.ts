// On a resume, Codex may send notifications that it had held back, of a turn whose end a response has already told.
// Their `active` names no turn, and would open a run that never ends. A resumed thread announces a real new run with
// `turn/started` anyway, so its `active` is left out until the notifications have got past that turn.

import type { Context } from "./context.ts"
import { noteHeard } from "./watch.ts"
import type { Turn } from "./wire.ts"

export const noteResumed = ({ local }: Context, id: string): void => local.set(`resumed:${id}`, "yes")

export const latestTurnOf = ({ local }: Context, id: string): string | undefined => local.get(`latest-turn:${id}`)

/** A response can also be behind the notifications, so only the latest turn that either has shown counts. */
function note({ local }: Context, id: string, turn: Turn, isRead: boolean): void {
  const latest = local.get(`latest-turn:${id}`) ?? ""
  if (turn.id < latest) return
  if (turn.id > latest) local.set(`latest-turn:${id}`, turn.id)
  const hasEnded = turn.status !== "inProgress"
  if (isRead && hasEnded) local.set(`read-as-ended:${id}`, "yes")
  else if (turn.id > latest || hasEnded) local.delete(`read-as-ended:${id}`)
}

export function noteRead(context: Context, id: string, latest: Turn | undefined): void {
  if (latest !== undefined) note(context, id, latest, true)
}

export function noteNotified(context: Context, id: string, turn: Turn): void {
  note(context, id, turn, false)
  // The end of a turn outdates a status that was read before it, as a newer status does.
  if (turn.status !== "inProgress") noteHeard(context, "status", id)
}

export const mayBeBacklog = ({ local }: Context, id: string): boolean =>
  local.get(`read-as-ended:${id}`) !== undefined && local.get(`resumed:${id}`) !== undefined
