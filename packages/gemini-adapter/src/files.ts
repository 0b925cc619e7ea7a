// Where Gemini CLI saves: a root in `PROJECT/chats/session-TIME-ID.jsonl`, with the first eight characters of its id, and
// a child in `PROJECT/chats/ROOT/CHILD.jsonl`. Only that path says whose child it is.

import {
  type Fields,
  fieldsOf,
  type PathClues,
  type SavedSessions,
  type SavedThread,
  textOf,
} from "@agent-rollcall/core/adapter"
import { promptIn, textsIn, timeOf } from "./rows.ts"

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`
const CHILD_FILE = new RegExp(String.raw`(?:^|[\\/])(?:chats[\\/]([\w-]+)|(${UUID}))[\\/]([\w-]+)\.jsonl[^\\/]*$`)
const IN_CHATS = /[\\/]tmp[\\/][^\\/]+[\\/]chats[\\/]([\w-]+)(?:[\\/]([\w-]+)\.jsonl[^\\/]*)?$/
const IN_HOME = /[\\/](?:\.gemini[\\/]tmp[\\/]|chats[\\/]session-)/
const WORKSPACE = /^<session_context>[^]*?Workspace Directories:\**\n\s*- (.+)/
const TITLE_LENGTH = 200

const isHeader = ({ sessionId, projectHash }: Fields): boolean =>
  typeof sessionId === "string" && typeof projectHash === "string"

/** A root's first message tells the model where it works. */
export const workspaceIn = (row: Fields): string | undefined =>
  row.type === "user" ? WORKSPACE.exec(textsIn(row.content)[0] ?? "")?.[1] : undefined

function identify(head: ReadonlyArray<unknown>, path: string | null): SavedThread | undefined {
  const rows = head.map(fieldsOf)
  const { sessionId, kind, startTime, directories } = rows.find(isHeader) ?? {}
  const id = textOf(sessionId)
  if (id === undefined) return undefined
  const [, inChats, elsewhere] = CHILD_FILE.exec(path ?? "") ?? []
  return {
    id,
    parentId: kind === "subagent" ? (inChats ?? elsewhere ?? `parent-of-${id}`) : null,
    startedAt: timeOf(startTime) ?? null,
    cwd: (Array.isArray(directories) ? textOf(directories[0]) : rows.map(workspaceIn).find(Boolean)) ?? null,
    title: rows.map(promptIn).find(Boolean)?.slice(0, TITLE_LENGTH).split("\n")[0] ?? null,
  }
}

function cluesIn(path: string): PathClues | undefined {
  const [, parentId, id] = IN_CHATS.exec(path) ?? []
  if (parentId !== undefined) return { id, parentId }
  return IN_HOME.test(path) ? { parentId: null } : undefined
}

export const files: Omit<SavedSessions, "open"> = {
  home: (env, userHome) => `${env.GEMINI_CLI_HOME || userHome}/.gemini`,
  folders: ["tmp"],
  identify,
  familyFolders: (path, { id, parentId }) =>
    parentId === null && /^[\w-]+$/.test(id) ? [path.replace(/[^\\/]*$/, id)] : [],
  cluesIn,
  hasOwnFile: () => true,
}
