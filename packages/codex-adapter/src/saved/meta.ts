// Whose file a rollout is, and where that thread belongs.

import {
  type Details,
  type Fields,
  fieldsOf,
  type SavedThread,
  type Signal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { nameInPath } from "../context.ts"
import { textIn, timeOf } from "./rows.ts"

export interface Meta {
  readonly id: string
  readonly parentId: string | null
  readonly sessionId: string | undefined
  readonly depth: unknown
  /** Codex started it for itself, as for a review. It is no subagent. */
  readonly isInternal: boolean
  readonly details: Details
}

export function metaOf(id: string, payload: Fields): Meta {
  const { subagent, internal } = fieldsOf(payload.source)
  const origin = fieldsOf(subagent).thread_spawn
  const spawn = fieldsOf(origin)
  const field = (name: string) => textOf(payload[name]) ?? textOf(spawn[name])
  return {
    id,
    parentId: field("parent_thread_id") ?? null,
    sessionId: field("session_id"),
    depth: spawn.depth,
    isInternal: Boolean(internal) || (subagent !== undefined && origin === undefined),
    details: {
      name: nameInPath(field("agent_path")),
      nickname: field("agent_nickname"),
      role: field("agent_role") ?? field("agent_type"),
      cwd: field("cwd"),
    },
  }
}

function promptIn(row: unknown): string | undefined {
  const payload = fieldsOf(fieldsOf(row).payload)
  if (payload.type === "user_message") return textOf(payload.message)
  const item = fieldsOf(payload.item)
  return item.type === "UserMessage" ? textOf(textIn(item.content)) : undefined
}

export function identify(head: ReadonlyArray<unknown>): SavedThread | undefined {
  const row = head.map(fieldsOf).find(({ type }) => type === "session_meta")
  const payload = fieldsOf(row?.payload)
  const id = textOf(payload.id)
  if (id === undefined) return undefined
  const { parentId, sessionId, depth, isInternal } = metaOf(id, payload)
  return {
    id,
    parentId,
    ...(depth === 2 && sessionId !== undefined && { grandparentId: sessionId }),
    ...(isInternal && { isInternal }),
    startedAt: timeOf(payload.timestamp) ?? timeOf(row?.timestamp) ?? null,
    cwd: textOf(payload.cwd) ?? null,
    title: head.map(promptIn).find(Boolean) ?? null,
  }
}

/** The parent of each thread that has a file. */
export type Parents = ReadonlyMap<string, string | null>

/** Shows the thread with its ancestors, whose files are read later or are missing. */
export function lineage({ id, parentId, sessionId, depth, details }: Meta, family: Parents): Array<Signal> {
  const links: Array<Signal> = []
  const seen = new Set([id])
  let top = id
  let above = parentId
  while (above !== null && !seen.has(above)) {
    links.unshift({ type: "register", id: top, parentId: above, ...(top === id && details) })
    seen.add((top = above))
    const isUnderSession = depth === links.length + 1 && !family.has(top)
    above = family.get(top) ?? (isUnderSession ? sessionId : null) ?? null
  }
  return [{ type: "root", id: top }, ...(top === id ? [{ type: "describe", id, cwd: details.cwd } as const] : links)]
}
