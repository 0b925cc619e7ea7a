import type { Memory, RunKey, Signal } from "@agent-rollcall/core/adapter"
import type { WrongShape } from "@agent-rollcall/core/internal/shapes"

export interface Context {
  readonly shared: Memory
  readonly local: Memory
}

export type Reading = ReadonlyArray<Signal> | WrongShape

const isUuidV7 = (id: string): boolean => id.length === 36 && id[8] === "-" && id[14] === "7"

/** Turn ids are UUIDv7, which sort by time. */
export const keyOf = (turnId: string): RunKey => ({ key: turnId, sorts: isUuidV7(turnId) })

export const runOf = (turnId: string | null | undefined): RunKey | undefined => (turnId ? keyOf(turnId) : undefined)

/** The part of a UUIDv7 that is its time. */
const TIME_DIGITS = 13

/** Whether a turn is from the history that a thread was forked from. Undefined if the ids do not tell. */
export const predates = (turnId: string | null | undefined, threadId: string): boolean | undefined =>
  turnId && isUuidV7(turnId) && isUuidV7(threadId)
    ? turnId.slice(0, TIME_DIGITS) < threadId.slice(0, TIME_DIGITS)
    : undefined

export const nameInPath = (agentPath: string | null | undefined): string | undefined => agentPath?.split("/").at(-1)
