// OpenCode's saved sessions: its database, and what `opencode export` prints. Both are read as the events of a server.

import {
  fieldsOf,
  isRecord,
  type SavedFrame,
  type SavedSessions,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { eventOf } from "../events.ts"
import { type Context, latestRun, note, sessions } from "../memory.ts"
import { readIdle } from "../runs.ts"
import { translate } from "../translate.ts"
import { database } from "./database.ts"
import { DAMAGED, PAUSED, type Teller, tellerOfV1, tellerOfV2, threadOf, UNCOUNTED } from "./tellers.ts"

function exportIn(row: unknown) {
  const { info, messages } = fieldsOf(row)
  if (!isRecord(info) || !Array.isArray(messages) || !textOf(info.id)?.startsWith("ses")) return undefined
  const thread = threadOf(info)
  return thread && { thread, info, messages }
}

function* framesOf(teller: Teller, messages: ReadonlyArray<unknown>): Generator<SavedFrame> {
  yield* teller.opening
  for (const message of messages) yield* teller.take(message)
  yield* teller.end()
}

const lacking = (id: string): Array<Signal> => [
  { type: "gap", id, reason: "partly_reported" },
  { type: "unheard", id },
]

function translateSaved(id: string, row: unknown, context: Context): Translation {
  const { shared } = context
  const translation = translate(row, context)
  switch (eventOf(row)?.type) {
    case DAMAGED:
      return { threadId: id, signals: lacking(id), problem: "A saved message, or a part of one, is damaged." }
    case UNCOUNTED:
      return { threadId: id, signals: [{ type: "gap", id, reason: "partly_reported" }] }
    case PAUSED: {
      // Version 1 does not save that a session went idle. It did if its last step says so; else it may have been killed.
      const run = latestRun(shared, id)
      const isOver = run?.step?.isOpen === false && (run.ending ?? run.step.refusal) !== undefined
      return isOver ? { ...translation, signals: readIdle(id, shared) } : translation
    }
    case "session.updated":
      // Steps that were undone have left the session, and are still in its sum.
      if (sessions.get(shared, id)?.shortfall === undefined) return translation
      return { ...translation, signals: [...translation.signals, ...lacking(id)] }
    default:
      return translation
  }
}

export const saved: SavedSessions = {
  home: (env, userHome) => `${env.XDG_DATA_HOME || `${userHome}/.local/share`}/opencode`,
  folders: [],
  database,
  identify: (head) => exportIn(head[0])?.thread,
  familyFolders: (path) => [path.replace(/[^\\/]*$/, "")],
  cluesIn(path) {
    const id = /(?:^|[\\/])(ses_\w+)\.json(?:\.gz|\.zst)?$/.exec(path)?.[1]
    return id === undefined ? undefined : { id }
  },
  hasOwnFile: () => true,
  framesIn(row) {
    const found = exportIn(row)
    if (found === undefined) return undefined
    const { thread, info, messages } = found
    return framesOf((info.location === undefined ? tellerOfV1 : tellerOfV2)(thread.id, info), messages)
  },
  open(memory, _files, wants) {
    const context = { shared: memory, local: memory, wants }
    return ({ id, parentId }) => {
      // Nothing tells whether a model made its title, which version 1 does not count.
      if (parentId === null) note(memory, id, { wasUntitled: true })
      return { opening: [], translate: (row) => translateSaved(id, row, context) }
    }
  },
}
