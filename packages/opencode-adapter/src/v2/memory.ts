// What the adapter remembers of OpenCode 2. Its events name no run, and a tool's name or a prompt's text comes only once.

import type { EndStatus, Memory, RunKey, Tokens } from "@agent-rollcall/core/adapter"
import { type Context, shelf } from "../memory.ts"

/** The context of one event. */
export interface Reading extends Context {
  readonly at: number | undefined
  readonly eventId: string | undefined
}

/** A session's latest run, which OpenCode calls an execution. */
export interface Run {
  /** The id of its first message. That is the one name that both the stream and the stored messages give it. */
  readonly key?: string | undefined
  readonly since?: number | undefined
  readonly isOver?: boolean
  /** Its end was concluded from its stored messages, so the event of that end may still come. */
  readonly isEndOwed?: boolean
  /** The error of a tool that the user refused, after which OpenCode goes no further. */
  readonly refusal?: string | undefined
  /** Its latest step ran out of output tokens. */
  readonly isCutOff?: boolean
}

export interface SessionFacts {
  readonly run?: Run
  readonly endedAt?: number | undefined
  /** Its creation was seen, or read back. */
  readonly isKnown?: boolean
  /** It has been followed since before its first prompt. */
  readonly isFollowed?: boolean
  readonly parentId?: string | undefined
  readonly directory?: string | undefined
  readonly isUntitled?: boolean
  readonly hasCompacted?: boolean
  /** The tokens of the steps that were seen. */
  readonly counted?: Tokens
  /** The step that has begun and not ended. */
  readonly openStep?: string | undefined
  /** The root's turn that last called this child. */
  readonly rootTurnId?: string | undefined
  readonly isCalled?: boolean
  /** When the latest call that left it in the background began, and when its parent was last told of its end. */
  readonly backgroundAt?: number | undefined
  readonly toldAt?: number | undefined
  /** A notice is on its way to this session's inbox, and will wake it. */
  readonly isNoticeDue?: boolean
  /** The latest item of its inbox, if that came in mid-run and is not delivered. */
  readonly undelivered?: string | undefined
  /** Its background shells that still run. */
  readonly shells?: ReadonlyArray<string>
}

interface MessageFacts {
  /** None for a message of an earlier run that was never seen. */
  readonly runKey?: string | undefined
  readonly isDone?: boolean
  readonly model?: string | null | undefined
  /** How often the stream had been joined again when it began. */
  readonly rejoins?: string | undefined
}

interface CallFacts {
  readonly name?: string
  readonly at?: number | undefined
  readonly command?: string | undefined
}

export interface ShellFacts {
  readonly owner: string
  readonly file?: string | null | undefined
  readonly end?: { readonly status: EndStatus; readonly source?: "hearsay" }
}

export const sessions = shelf<SessionFacts>("v2-session")
export const messages = shelf<MessageFacts>("v2-message")
export const calls = shelf<CallFacts>("v2-call")
export const shells = shelf<ShellFacts>("v2-shell")

export const factsOf = (shared: Memory, id: string): SessionFacts => sessions.get(shared, id) ?? {}

export const note = (shared: Memory, id: string, facts: SessionFacts): void =>
  sessions.set(shared, id, { ...sessions.get(shared, id), ...facts })

/** A notice takes its id when its job begins, so ids do not sort as their runs do. */
export const runKey = (key: string | undefined): RunKey | undefined =>
  key === undefined ? undefined : { key, sorts: false }

export const isBefore = (one: number | undefined, other: number | undefined): boolean =>
  one !== undefined && other !== undefined && one < other

/** Set on a connection that has shown an event of OpenCode 2. */
export const SPEAKS_V2 = "v2"
