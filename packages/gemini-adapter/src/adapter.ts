import type { Adapter } from "@agent-rollcall/core/adapter"
import { files } from "./files.ts"
import { framesIn, readerOf } from "./reader.ts"

const NOT_LIVE = "The gemini adapter reads only saved sessions. Run `gemini --acp`, and use the ACP adapter."

/** Reads the sessions that Gemini CLI saves. For a Gemini CLI that is running, use the ACP adapter. */
export const gemini: Adapter = {
  name: "gemini",
  detect: () => false,
  // To take frames in silence would claim that they show no subagent.
  open: () => ({ translate: () => ({ threadId: null, signals: [], problem: NOT_LIVE }) }),
  saved: {
    ...files,
    framesIn,
    open: (memory, _found, wants) => (file) => readerOf({ file, memory, wants }),
  },
}
