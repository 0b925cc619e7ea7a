// Reads the sessions that Claude Code saves under `projects/`.

import type { SavedSessions } from "@agent-rollcall/core/adapter"
import { Family } from "./family.ts"
import { cluesIn, companionOf, elsewhere, familyFolders, home, identify, placeOf } from "./files.ts"
import { readerOf } from "./reader.ts"

export const saved: SavedSessions = {
  home,
  folders: ["projects"],
  identify,
  familyFolders,
  elsewhere,
  placeOf,
  cluesIn,
  companionOf,
  hasOwnFile: ({ role }) => role !== "workflow",
  open(_memory, files) {
    let family: Family | undefined
    return (file) => readerOf(file, (family ??= new Family(file.parentId ?? file.id, files)))
  },
}
