// What is remembered of each session. Facts that outlive a process are `shared`, and the rest are `local`.

import type { Memory, Wants } from "@agent-rollcall/core/adapter"

export interface Memories {
  readonly shared: Memory
  readonly local: Memory
  readonly wants?: Wants | undefined
}

/** The session that a frame is about. */
export interface Context extends Memories {
  readonly id: string
}

/** Ids are any text, so they are quoted. */
export const keyOf = (...parts: ReadonlyArray<string | number>): string => JSON.stringify(parts)

export function nextNumber(memory: Memory, key: string): number {
  const next = Number(memory.get(key) ?? 0) + 1
  memory.set(key, String(next))
  return next
}

/** Reads an entry and deletes it. */
export function take(memory: Memory, key: string): string | undefined {
  const value = memory.get(key)
  memory.delete(key)
  return value
}

export const parentOf = ({ shared, id }: Context): string | undefined => shared.get(keyOf("parent", id))

export const isRootSession = ({ shared, id }: Context): boolean => shared.get(keyOf("root", id)) === id

/** The number of the load that is replaying its tree's history, if one is. */
export const loadOf = ({ shared, local, id }: Context): string | undefined =>
  local.get(keyOf("loading", shared.get(keyOf("root", id)) ?? ""))

/** The key of its latest run. */
export const runKeyOf = ({ shared, id }: Context): string | undefined => shared.get(keyOf("run", id))

/** Whether its latest state was idle or unknown. What it sends then is background work, which reopens nothing. */
export const isAtRest = ({ local, id }: Context): boolean => local.get(keyOf("rest", id)) !== undefined

export const MOST_CHARACTERS = 1 << 20

/** Text that grows by chunks stops at a limit. */
export const joined = (before: string, more: string): string =>
  before + more.slice(0, Math.max(0, MOST_CHARACTERS - before.length))
