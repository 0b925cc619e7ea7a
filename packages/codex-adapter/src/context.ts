// What every reader of Codex's frames works with: the connection's memory, turn ids, and the version that is speaking.

import type { Memory, RunKey, Signal, Wants } from "@agent-rollcall/core/adapter"
import { textEntries } from "@agent-rollcall/core/internal"
import type { WrongShape } from "@agent-rollcall/core/internal/shapes"

export interface Context {
  readonly shared: Memory
  readonly local: Memory
  readonly wants?: Wants | undefined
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

export const nameInPath = (agentPath: string | null | undefined): string | undefined =>
  agentPath?.slice(agentPath.lastIndexOf("/") + 1)

/** The oldest minor version that was seen to count forks from zero, and to send its usage once for each call. */
const RECENT_SINCE = 177

/** Undefined if the text names no version. */
export function namesRecent(text: string | null | undefined): boolean | undefined {
  const [, major, minor] = /(?:^|\/)(\d+)\.(\d+)\.\d+/.exec(text ?? "") ?? []
  return major === undefined ? undefined : Number(major) > 0 || Number(minor) >= RECENT_SINCE
}

/** Snapshots hold this key. */
const KEY = "counts-from-zero"

export function noteVersion({ local }: Context, text: string | null | undefined): void {
  const isNamedRecent = namesRecent(text)
  if (isNamedRecent) local.set(KEY, "yes")
  else if (isNamedRecent === false) local.delete(KEY)
}

export const isRecent = ({ local }: Context): boolean => local.get(KEY) !== undefined

// Tells the control half whether a notification came while it waited for a response.

const WATCHES = {
  status: textEntries("watch:status:"),
  usage: textEntries("watch:usage:"),
  commands: textEntries("watch:commands:"),
}

type Topic = keyof typeof WATCHES

export const noteHeard = ({ local }: Pick<Context, "local">, topic: Topic, threadId: string): void =>
  WATCHES[topic].delete(local, threadId)

/** Returns a function that says whether the thread has told of the topic since. */
export function watch({ local }: Context, topic: Topic, threadId: string): () => boolean {
  const marks = WATCHES[topic]
  const mark = marks.get(local, threadId) ?? crypto.randomUUID()
  marks.set(local, threadId, mark)
  return () => marks.get(local, threadId) !== mark
}

/** How often the control half has failed to read a thread since its last change of status. */
export const refusals = textEntries("refusals:")
