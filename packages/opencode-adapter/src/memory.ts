// What the adapter remembers. OpenCode has no event for the start or the end of a run, so both are pieced together.

import type { EndStatus, Memory, RunKey, Signal, Wants } from "@agent-rollcall/core/adapter"

export interface Context {
  readonly shared: Memory
  readonly local: Memory
  readonly wants?: Wants | undefined
}

export interface Ending {
  readonly status: EndStatus
  readonly error?: string | undefined
}

/** One model call, which is one assistant's message. */
interface Step {
  readonly id: string
  readonly at: number
  readonly isOpen: boolean
  readonly hasTools?: boolean
  /** No text of its has been seen. */
  readonly isWordless?: boolean | undefined
  /** The error of a tool that the user refused. OpenCode goes no further after that, unless it is set to. */
  readonly refusal?: string | undefined
  /** How often the stream had been joined again when it began. */
  readonly rejoins?: string | undefined
}

/** A session's latest run. Its key is the id of the prompt that began it. */
export interface SessionRun {
  readonly key: string
  readonly since: number
  /** The latest prompt that came in mid-run. */
  readonly steer?: string | undefined
  readonly step?: Step | undefined
  /** A message whose text came before the message itself. */
  readonly spokeEarly?: string | undefined
  /** What the last step said of the run's end. */
  readonly ending?: Ending | undefined
  /** A `session.error` that no further step has followed. */
  readonly fault?: Ending | undefined
  readonly isIdle?: boolean
}

export interface SessionFacts {
  readonly run?: SessionRun
  readonly isRoot?: boolean
  readonly directory?: string | undefined
  /** The root's turn that last called this child. */
  readonly rootTurnId?: string | undefined
  /** When the latest `task` call that waits for this child began. */
  readonly calledAt?: number | undefined
  /** It was seen at work before any prompt of its was. */
  readonly wasBusy?: boolean
  /** OpenCode asks a model for a title, and does not report what that spends. */
  readonly wasUntitled?: boolean
  readonly createdAt?: number
  /** The input tokens of the steps that were seen. */
  readonly counted?: number
  /** How far the session's own sum, as of `at`, is ahead of those steps. */
  readonly shortfall?: { readonly inputTokens: number; readonly at: number } | undefined
}

export interface MessageFacts {
  readonly runKey: string
  readonly kind: "prompt" | "step" | "summary"
  readonly isDone: boolean
}

export function shelf<Facts>(name: string) {
  return {
    get(shared: Memory, id: string): Facts | undefined {
      const saved = shared.get(`${name}:${id}`)
      return saved === undefined ? undefined : JSON.parse(saved)
    },
    set: (shared: Memory, id: string, facts: Facts): void => shared.set(`${name}:${id}`, JSON.stringify(facts)),
  }
}

export const sessions = shelf<SessionFacts>("session")
export const messages = shelf<MessageFacts>("message")

export const note = (shared: Memory, id: string, facts: SessionFacts): void =>
  sessions.set(shared, id, { ...sessions.get(shared, id), ...facts })

export const latestRun = (shared: Memory, id: string): SessionRun | undefined => sessions.get(shared, id)?.run

/** Ids rise with time, but wrap around every 795 days. So the clock has chosen the latest run, whose key is not compared. */
export const runKey = (key: string, latest: SessionRun | undefined): RunKey => ({ key, sorts: key !== latest?.key })

export function runOfMessage(shared: Memory, sessionId: string, messageId: string): RunKey | undefined {
  const key = messages.get(shared, messageId)?.runKey
  return key === undefined ? undefined : runKey(key, latestRun(shared, sessionId))
}

/** A step has begun. Until its figure comes, the session's usage is not complete. */
export const owedCall = (id: string, messageId: string): Signal => ({
  type: "call",
  id,
  messageId,
  tokens: { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 },
  exact: true,
})

export const HAS_BACKGROUND_CHILDREN = "background"
/** Set once the stream has begun, to the number of times that it has begun again. */
export const REJOINS = "rejoins"

export function noteJoin(local: Memory): Array<Signal> {
  const rejoins = local.get(REJOINS)
  local.set(REJOINS, rejoins === undefined ? "" : String(Number(rejoins) + 1))
  return []
}
