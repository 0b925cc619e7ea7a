import type { Adapter, RowReader, SavedFile } from "@agent-rollcall/core/adapter"
import { openChild, readChildRow } from "./child.ts"
import { files } from "./files.ts"
import { readRootRow } from "./root.ts"
import { type Row, translatorOf } from "./rows.ts"
import { Session } from "./session.ts"

function readerOf(file: SavedFile, session: Session): RowReader {
  const { id, parentId } = file
  const read = (row: Row) => (parentId === null ? readRootRow(row, session) : readChildRow(id, row, session))
  if (parentId !== null) openChild(file, session)
  return { opening: [{ type: "root", id: session.rootId }], translate: translatorOf(id, read) }
}

const NOT_LIVE = "The qwen adapter reads only saved sessions. Run `qwen --acp`, and use the ACP adapter."

/** Reads the sessions that Qwen Code saves. For a Qwen Code that is running, use the ACP adapter. */
export const qwen: Adapter = {
  name: "qwen",
  detect: () => false,
  // To take frames in silence would claim that they show no subagent.
  open: () => ({ translate: () => ({ threadId: null, signals: [], problem: NOT_LIVE }) }),
  saved: {
    ...files,
    // An id is made from a call's, which the model chooses.
    repeatsIds: true,
    open: (memory, found, wants) => (file) =>
      readerOf(file, new Session(file.parentId ?? file.id, found, memory, wants)),
  },
}
