// Where Claude saves its sessions, and whose file is whose.

import {
  type Fields,
  fieldsOf,
  type PathClues,
  type SavedSessions,
  type SavedThread,
  textOf,
} from "@agent-rollcall/core/adapter"
import { basename, dirname, join } from "node:path"
import { isQwensRow } from "../lookalike.ts"
import { contentText } from "../messages.ts"
import { timeOfRow } from "./rows.ts"

const SESSION_FILE = /^([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.jsonl/
const CHILD_FILE = /^agent-([\w-]+)\.jsonl/
/** The versions that give these ids make no warm-ups. */
const LONG_ID = /^a[\da-f]{16}$/
const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`
const SLASH = String.raw`[\\/]`
const NAME = String.raw`[^\\/]+`
const PROJECT_OF = new RegExp(`^(.*${SLASH}projects)${SLASH}${NAME}${SLASH}${NAME}(?:${SLASH}subagents${SLASH}.+)?$`)
const OF_SUBAGENTS = new RegExp(`^.*${SLASH}(${UUID})(?:${SLASH}subagents(?:${SLASH}.+)?)?$`)
/** A project's memory, and a session's tool results. */
const BESIDE_SESSIONS = new RegExp(`${SLASH}projects${SLASH}${NAME}${SLASH}(?:memory|${UUID})(?:${SLASH}|$)`)
const TITLE_LENGTH = 200

export const home: SavedSessions["home"] = (env, userHome) => env.CLAUDE_CONFIG_DIR || join(userHome, ".claude")

/** A frame on the wire has `session_id` instead. */
const isOfConversation = (row: Fields): boolean =>
  typeof row.sessionId === "string" && ("parentUuid" in row || row.type === "user" || row.type === "assistant")

/** Slash commands and reminders are user rows too, in tags. */
function titleOf(row: Fields): string | undefined {
  if (row.type !== "user" || row.isMeta === true) return undefined
  const text = contentText(fieldsOf(row.message).content).trimStart()
  return text.startsWith("<") ? undefined : textOf(text.slice(0, TITLE_LENGTH).split("\n")[0])
}

export function identify(head: ReadonlyArray<unknown>, path: string | null): SavedThread | undefined {
  const rows = head.map(fieldsOf).filter(isOfConversation)
  const [first] = rows
  const sessionId = textOf(first?.sessionId)
  if (first === undefined || sessionId === undefined || rows.some(isQwensRow)) return undefined
  const name = basename(path ?? "")
  const namedId = CHILD_FILE.exec(name)?.[1]
  const childId = textOf(first.agentId) ?? namedId
  const about = {
    startedAt: timeOfRow(first) ?? null,
    cwd: textOf(first.cwd) ?? null,
    title: rows.map(titleOf).find(Boolean) ?? null,
  }
  // A chore's file may begin with copies of its parent's rows.
  const choreId = [namedId, childId].find((id) => id !== undefined && isChore(id))
  if (choreId !== undefined) return { id: choreId, parentId: sessionId, isInternal: true, ...about }
  if (childId !== undefined && first.isSidechain !== false) {
    const isInternal = !LONG_ID.test(childId) && looksLikeWarmUp(first)
    return { id: childId, parentId: sessionId, ...(isInternal && { isInternal }), ...about }
  }
  // A session that was carried on under a new id may begin with rows of the old one.
  return { id: SESSION_FILE.exec(name)?.[1] ?? sessionId, parentId: null, ...about }
}

export function familyFolders(path: string, { id, parentId }: SavedThread): ReadonlyArray<string> {
  if (parentId !== null || !/^[\w-]+$/.test(id)) return []
  const project = dirname(path)
  // Older versions keep children beside the session. Elsewhere, that folder could be anything.
  return [basename(dirname(project)) === "projects" ? project : join(project, id, "subagents")]
}

/** A session that enters a worktree goes on under that folder's project. */
export const elsewhere: SavedSessions["elsewhere"] = (path, { id, parentId }) => {
  const name = parentId ?? id
  const among = PROJECT_OF.exec(path)?.[1]
  return among === undefined ? undefined : { among, name }
}

export const placeOf: SavedSessions["placeOf"] = (row) => ({
  id: textOf(fieldsOf(row).uuid),
  at: timeOfRow(fieldsOf(row)),
})

export function cluesIn(path: string): PathClues | undefined {
  const name = basename(path)
  const rootId = SESSION_FILE.exec(name)?.[1]
  if (rootId !== undefined) return { id: rootId, parentId: null }
  const id = CHILD_FILE.exec(name)?.[1]
  const sessionId = OF_SUBAGENTS.exec(path)?.[1]
  if (sessionId === undefined)
    return id !== undefined ? { id } : BESIDE_SESSIONS.test(path) ? { parentId: null } : undefined
  const isLoose = basename(dirname(path)) === "subagents" && !name.endsWith(".json")
  return { id: id ?? (isLoose ? name.split(".")[0] : undefined), parentId: name.endsWith(".json") ? null : sessionId }
}

export const companionOf = (path: string, { id, parentId }: SavedThread): string | undefined =>
  parentId === null || !/^[\w-]+$/.test(id) ? undefined : join(dirname(path), `agent-${id}.meta.json`)

/** The run of the workflow whose folder holds this file. */
export const workflowRunOf = (path: string | null): string | undefined =>
  path !== null && basename(dirname(dirname(path))) === "workflows" ? basename(dirname(path)) : undefined

// Claude saves some of its own chores as it saves a child. They are no subagents.

const CHORE_ID = /^a(?:compact|side_question|prompt_suggestion)-/
const EARLY_VERSION = /^(?:1|2\.0)\./

/** A compaction, a side question or a suggested prompt. A child's id can begin with its name, which its meta file then gives. */
export const isChore = (id: string, meta?: unknown): boolean =>
  CHORE_ID.test(id) && fieldsOf(meta).name === undefined && fieldsOf(meta).toolUseId === undefined

/** Early versions saved no prompt. In later ones, an answer that follows a row which is not there has lost its head. */
export const beginsUnprompted = ({ type, parentUuid, version }: Fields): boolean =>
  type === "assistant" && (typeof parentUuid !== "string" || EARLY_VERSION.test(textOf(version) ?? ""))

/** By a file's first row. It is a child after all if a call names it. */
export const looksLikeWarmUp = (first: Fields): boolean =>
  beginsUnprompted(first) || (first.type === "user" && contentText(fieldsOf(first.message).content) === "Warmup")
