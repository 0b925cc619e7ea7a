// What is remembered of each session. Facts that outlive a process are `shared`, and the rest are `local`.

import type { Fields, Memory, SendRequest, Signal, Wants } from "@agent-rollcall/core/adapter"
import type { AcpCall, AcpChild, AcpDialect } from "./dialect.ts"

export interface Memories {
  readonly shared: Memory
  readonly local: Memory
  readonly wants?: Wants | undefined
  /** The connection's, once it is known. */
  readonly dialect?: Dialect | undefined
}

/** The session that a frame is about. */
export interface Context extends Memories {
  readonly id: string
}

// ---- What the built-in dialects need besides an app's

export interface Sighting extends AcpChild {
  /** The name by which the agent's later calls know it. */
  readonly handle?: string | undefined
  /** This call gives more work to the earlier child that `id` names. */
  readonly resumes?: boolean | undefined
  /** The agent will say when it ends, also in the background. */
  readonly isEndTold?: boolean | undefined
  /** With `tokens`: the number of its model calls. */
  readonly steps?: number | undefined
  readonly outputFile?: string | undefined
}

export interface Dialect extends Omit<AcpDialect, "childIn" | "ownerOf" | "stop" | "list"> {
  readonly stop?:
    | ((child: { id: string; sessionId: string; handle: string | undefined }, request: SendRequest) => Promise<unknown>)
    | undefined
  readonly childIn?: ((call: AcpCall, caller: Context) => Sighting | undefined) | undefined
  readonly ownerOf?: ((update: Fields, root: Context) => string | undefined) | undefined
  readonly list?:
    | ((sessionId: string, request: SendRequest) => Promise<ReadonlyArray<Sighting & { readonly id: string }>>)
    | undefined
  /** For an agent that wraps a child's frame, or sends it on another session: the method and params that it stands for. */
  readonly readdress?: ((method: string, params: Fields) => readonly [string, Fields] | undefined) | undefined
  /** What else a request or notification means. The context is its owner's. */
  readonly read?: ((method: string, params: Fields, context: Context) => Array<Signal>) | undefined
  /** Whether an update only looks like its session's words or work, so that `read` alone gets it. */
  readonly isAside?: ((update: Fields) => boolean) | undefined
  readonly stopTask?: ((taskId: string, owner: Context, request: SendRequest) => Promise<unknown>) | undefined
  /** Each child has a session, whose traffic may come before its announcement. So `read` must name the roots. */
  readonly childrenAreSessions?: boolean | undefined
  /** A child's messages come, as well as its tool calls. */
  readonly showsWords?: boolean | undefined
  /** The response to a prompt waits for the children in the background. */
  readonly promptAwaitsBackground?: boolean | undefined
  /** The `usage` of that response holds the children's. */
  readonly promptCountsChildren?: boolean | undefined
  /** As `Adapter.phrases`. */
  readonly phrases?: ReadonlyArray<RegExp> | undefined
}

// ---- Keys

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

export const rootOf = ({ shared, id }: Context): string => shared.get(keyOf("root", id)) ?? id

export const hasHadChild = ({ shared, id }: Context): boolean => shared.get(keyOf("isParent", id)) !== undefined

/** The first parent that is told stays. */
export function adopt(parent: Context, id: string): void {
  const { shared, local } = parent
  if (parentOf({ ...parent, id }) !== undefined) return
  shared.set(keyOf("parent", id), parent.id)
  if (parentOf(parent) === undefined) shared.set(keyOf("isParent", parent.id), "")
  const root = rootOf(parent)
  shared.set(keyOf("root", id), root)
  const load = local.get(keyOf("loading", root))
  if (load !== undefined) local.set(keyOf("announcedIn", id), load)
}

export function listAt(memory: Memory, key: string): Array<string> {
  const entries: unknown = JSON.parse(memory.get(key) ?? "[]")
  return Array.isArray(entries) ? entries.map(String) : []
}

const LONGEST_LIST = 1000

/** Keeps a set of ids under one key. Past its limit, the oldest is dropped. */
export function setMember(memory: Memory, key: string, id: string, isMember: boolean): void {
  const others = listAt(memory, key).filter((other) => other !== id)
  const members = isMember ? [...others, id].slice(-LONGEST_LIST) : others
  if (members.length === 0) memory.delete(key)
  else memory.set(key, keyOf(...members))
}

/** The number of the load that is replaying its tree's history, if one is. */
export const loadOf = ({ shared, local, id }: Context): string | undefined =>
  local.get(keyOf("loading", shared.get(keyOf("root", id)) ?? ""))

/** Whether a load is replaying the history of a session that is already listed. Its runs would count twice. */
export function isRetold(context: Context): boolean {
  const load = loadOf(context)
  return load !== undefined && context.local.get(keyOf("announcedIn", context.id)) !== load
}

/** The key of its latest run. */
export const runKeyOf = ({ shared, id }: Context): string | undefined => shared.get(keyOf("run", id))

/** Whether its latest state was idle or unknown. What it sends then is background work, which reopens nothing. */
export const isAtRest = ({ local, id }: Context): boolean => local.get(keyOf("rest", id)) !== undefined

export const MOST_CHARACTERS = 1 << 20

/** Text that grows by chunks stops at a limit. */
export const joined = (before: string, more: string): string =>
  before + more.slice(0, Math.max(0, MOST_CHARACTERS - before.length))
