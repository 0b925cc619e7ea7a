// Reads the sessions that Claude Code saves under `projects/`.

import {
  fieldsOf,
  isRecord,
  type RowReader,
  type SavedFile,
  type SavedSessions,
  type Signal,
} from "@agent-rollcall/core/adapter"
import { skippedFrame, WrongShape } from "@agent-rollcall/core/adapter/effect"
import { contentText } from "../messages.ts"
import { spawnsIn } from "../spawns.ts"
import { readCalls } from "./calls.ts"
import { Family } from "./family.ts"
import { companionOf, familyFolders, home, identify } from "./files.ts"
import { Fork } from "./fork.ts"
import { isQuiet, timeOf } from "./rows.ts"

const TELLING = new Set<unknown>(["user", "assistant", "system", "queue-operation"])

function readerOf(file: SavedFile, family: Family): RowReader {
  const { id: threadId } = file
  const transcript = file.parentId === null ? undefined : family.transcriptOf(threadId)
  const fork = new Fork()
  const nothing = { threadId, signals: [] }
  let isFirst = true
  return {
    opening: [{ type: "root", id: family.root }],
    skim: (text) => (isQuiet(text) ? nothing : undefined),
    translate(line) {
      if (!isRecord(line)) return { ...nothing, problem: "This line is JSON, but not an object." }
      const row = transcript === undefined ? line : fork.ownPartOf(line)
      if (row === undefined) return nothing
      if (!TELLING.has(row.type) && fieldsOf(row.attachment).type !== "queued_command")
        return { ...nothing, spawns: spawnsIn(row) }
      // The oldest versions mix children's rows, with no ids, into the root's file.
      if (transcript === undefined && row.isSidechain === true) return nothing
      const at = timeOf(row)
      const own = transcript?.read(row, at) ?? []
      if (own instanceof WrongShape) return { threadId, ...skippedFrame(String(row.type), own) }
      let first: ReadonlyArray<Signal> = []
      if (isFirst && transcript === undefined) first = family.reachRoot()
      else if (isFirst) {
        first = family.introduce(file, row.type === "user" ? contentText(fieldsOf(row.message).content) : undefined)
      }
      isFirst = false
      return {
        threadId,
        at,
        signals: [...own, ...first, ...readCalls(row, { family, parentId: threadId, at })],
        spawns: spawnsIn(row),
      }
    },
  }
}

export const saved: SavedSessions = {
  home,
  folders: ["projects"],
  identify,
  familyFolders,
  companionOf,
  open(_memory, files) {
    let family: Family | undefined
    return (file) => readerOf(file, (family ??= new Family(file.parentId ?? file.id, files)))
  },
}
