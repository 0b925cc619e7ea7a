// Codex saves one file, a rollout, for each thread.

import { dirname, join } from "node:path"
import type { SavedSessions } from "@agent-rollcall/core/adapter"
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

export const saved: SavedSessions = {
  home: (env, userHome) => env.CODEX_HOME || join(userHome, ".codex"),
  folders: FOLDERS,
  identify,
  familyFolders,
  open(_, files) {
    const family = new Map(files.map(({ id, parentId }) => [id, parentId]))
    return ({ id, parentId }) => openRollout(id, family.set(id, parentId))
  },
}
