// The last words of a run.

import type { Rollcall, StopResult, Subagent, Turn } from "@agent-rollcall/core"
import { nameOf, safeLine, safeLines } from "@agent-rollcall/feed/internal/display"

const KEPT = 400

/** Keeps the end too, since that is where a provider's stderr has the reason. */
export const brief = (text: string): string =>
  text.length > 2 * KEPT ? `${text.slice(0, KEPT)} … ${text.slice(-KEPT)}` : text

export const answerLines = ({ result }: Turn): Array<string> => (result?.trim() ? safeLines(result) : [])

/** A child that fails is its parent's business. A provider that dies under one fails the run. */
export function failureOf(turn: Turn, subagents: ReadonlyArray<Subagent>): string | null {
  const cutOff = [turn, ...subagents].find(({ cause }) => cause === "process_exited" || cause === "connection_lost")
  if (cutOff !== undefined) return brief(cutOff.error ?? `${turn.provider} exited before its work was done.`)
  if (turn.status === "completed") return null
  const how = turn.status === "failed" ? "failed" : `was ${turn.status}`
  return brief(`The turn ${how}${turn.error === null ? "." : `: ${turn.error}`}`)
}

export function stopLines({ confirmed, unconfirmed }: StopResult, rollcall: Rollcall, provider: string): Array<string> {
  function name(id: string): string {
    const subagent = rollcall.get(id)
    return subagent === undefined ? `${provider} (the root)` : nameOf(subagent)
  }
  if (confirmed.length + unconfirmed.length === 0) return ["Stopped. Nobody was at work."]
  return [
    `Stopped. Confirmed by ${confirmed.length === 0 ? "nobody" : confirmed.map(name).join(", ")}.`,
    ...unconfirmed.map(({ id, reason }) => `Not confirmed by ${name(id)}: ${safeLine(brief(reason))}`),
  ]
}
