// The sessions that Copilot saves. One file, `session-state/SESSION/events.jsonl`, has the events of a whole tree.

import { fieldsOf, parseJson, type SavedSessions, type SavedThread, textOf } from "@agent-rollcall/core/adapter"
import { translate } from "./translate.ts"
import { isEvent } from "./envelope.ts"

const IN_HOME = /(?:^|[\\/])session-state[\\/]([^\\/]+)(?:[\\/]events)?\.jsonl$/

const sessionIn = (path: string | null): string | undefined => IN_HOME.exec(path ?? "")?.[1]

/** The path names a session whose first row is torn. */
function identify(head: ReadonlyArray<unknown>, path: string | null): SavedThread | undefined {
  const events = head.filter(isEvent)
  const [first] = events
  const start = first?.type === "session.start" ? fieldsOf(first.data) : {}
  const id = textOf(start.sessionId) ?? sessionIn(path)
  if (first === undefined || id === undefined) return undefined
  const prompt = events.find(({ type, agentId }) => type === "user.message" && !agentId)
  return {
    id,
    parentId: null,
    startedAt: Date.parse(first.timestamp) || null,
    cwd: textOf(fieldsOf(start.context).cwd) ?? null,
    title: textOf(fieldsOf(prompt?.data).content) ?? null,
  }
}

export const saved: SavedSessions = {
  home: (env, userHome) => env.COPILOT_HOME || `${userHome}/.copilot`,
  folders: ["session-state"],
  identify,
  familyFolders: () => [],
  cluesIn(path) {
    const id = sessionIn(path)
    return id === undefined ? undefined : { id, parentId: null }
  },
  childIn(text) {
    const row = text.includes('"subagent.started"') ? parseJson(text) : undefined
    return isEvent(row) && row.type === "subagent.started" ? textOf(row.agentId) : undefined
  },
  open(memory, _files, wants) {
    const context = { shared: memory, local: memory, wants, isSaved: true }
    return ({ id: sessionId }) => ({
      opening: [{ type: "root", id: sessionId }],
      translate: (row) => translate(isEvent(row) ? { sessionId, event: row } : row, context),
    })
  },
}
