// Codex saves one file, a rollout, for each thread.

import { basename, dirname, join } from "node:path"
import type { PathClues, SavedSessions } from "@agent-rollcall/core/adapter"
import { identify } from "./meta.ts"
import { openRollout } from "./reader.ts"

const FOLDERS = ["sessions", "archived_sessions"]

const HOME = /^(.*[\\/]|)(?:sessions(?:[\\/]\d+){3}|archived_sessions)$/

/** A thread may be resumed, and spawn, on any later day, and each file is archived by itself. */
function familyFolders(path: string): Array<string> {
  const folder = dirname(path)
  const home = HOME.exec(folder)?.[1]
  return home === undefined ? [folder] : FOLDERS.map((name) => join(home, name))
}

const ROLLOUT = /^rollout-(?:(\d{4}-\d\d-\d\d)T[\d-]{8}-)?([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})/
const DAY_FOLDER = /[\\/]sessions[\\/](\d{4})[\\/](\d\d)[\\/](\d\d)(?:[\\/][^\\/]+)?$/
const DAY_MS = 24 * 60 * 60 * 1000

/** The days in paths are local, and the zone is not saved. */
function onDay(day: string | undefined): PathClues["startedBetween"] {
  const start = Date.parse(day ?? "")
  return Number.isNaN(start) ? undefined : [start - DAY_MS, start + 2 * DAY_MS]
}

function cluesIn(path: string): PathClues | undefined {
  const [, day = DAY_FOLDER.exec(path)?.slice(1).join("-"), id] = ROLLOUT.exec(basename(path)) ?? []
  if (id === undefined) return day === undefined ? undefined : { startedBetween: onDay(day) }
  // The earliest rollouts have another format and other ids, and are from before there were subagents.
  if (id[14] !== "7")
    return day !== undefined && day < "2026" ? { id, parentId: null } : { id, startedBetween: onDay(day) }
  // A UUIDv7 begins with its time.
  const startedAt = Number.parseInt(id.slice(0, 13).replace("-", ""), 16)
  return { id, startedBetween: [startedAt, startedAt] }
}

export const saved: SavedSessions = {
  home: (env, userHome) => env.CODEX_HOME || join(userHome, ".codex"),
  folders: FOLDERS,
  identify,
  familyFolders,
  cluesIn,
  hasOwnFile: () => true,
  open(_, files, wants) {
    const family = new Map(files.map(({ id, parentId }) => [id, parentId]))
    return ({ id, parentId }) => openRollout(id, family.set(id, parentId), wants)
  },
}
