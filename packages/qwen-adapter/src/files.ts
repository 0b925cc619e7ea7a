// Where Qwen Code saves: a root in `PROJECT/chats/ROOT.jsonl`, and its descendants of every depth in
// `PROJECT/subagents/ROOT/agent-ID.jsonl`, each beside an `agent-ID.meta.json`.

import { fieldsOf, type PathClues, type SavedSessions, type SavedThread, textOf } from "@agent-rollcall/core/adapter"
import { isRow, promptIn, timeOf } from "./rows.ts"

const ROOT_FILE = /^(.*)[\\/]chats[\\/](?:archive[\\/])?([\w-]+)\.jsonl[^\\/]*$/
const AMONG_CHILDREN = /[\\/]subagents[\\/]([\w-]+)(?:[\\/](?:agent-([\w-]+)\.jsonl)?[^\\/]*)?$/
const EXTENSION = /\.jsonl[^\\/]*$/
const TITLE_LENGTH = 200

function identify(head: ReadonlyArray<unknown>): SavedThread | undefined {
  const rows = head.map(fieldsOf).filter(isRow)
  const [first] = rows
  const [sessionId, agentId] = [textOf(first?.sessionId), textOf(first?.agentId)]
  if (first === undefined || sessionId === undefined) return undefined
  return {
    id: agentId ?? sessionId,
    parentId: agentId === undefined ? null : sessionId,
    startedAt: timeOf(first.timestamp) ?? null,
    cwd: textOf(first.cwd) ?? null,
    title: rows.map(promptIn).find(Boolean)?.slice(0, TITLE_LENGTH).split("\n")[0] ?? null,
  }
}

function familyFolders(path: string, { id, parentId }: SavedThread): ReadonlyArray<string> {
  const project = ROOT_FILE.exec(path)?.[1]
  return project === undefined || parentId !== null || !/^[\w-]+$/.test(id) ? [] : [`${project}/subagents/${id}`]
}

function cluesIn(path: string): PathClues | undefined {
  const rootId = ROOT_FILE.exec(path)?.[2]
  if (rootId !== undefined) return { id: rootId, parentId: null }
  const [, parentId, id] = AMONG_CHILDREN.exec(path) ?? []
  // Claude Code has folders named `subagents` too, with no session's id below them.
  if (parentId === undefined || !/^[\da-f]{8}-/.test(parentId)) return undefined
  return path.endsWith(".json") ? { parentId: null } : { id, parentId }
}

export const files: Omit<SavedSessions, "open"> = {
  home: (env, userHome) =>
    (env.QWEN_RUNTIME_DIR || env.QWEN_HOME || "~/.qwen").replace(/^~(?=$|[\\/])/, () => userHome),
  folders: ["projects"],
  identify,
  familyFolders,
  cluesIn,
  hasOwnFile: () => true,
  companionOf: (path, { parentId }) =>
    parentId !== null && EXTENSION.test(path) ? path.replace(EXTENSION, ".meta.json") : undefined,
}
