import type { Adapter } from "@agent-rollcall/core/adapter"
import { openControl } from "./control/control.ts"
import { saved } from "./saved/sessions.ts"
import { detect, openTranslator } from "./translate.ts"

/** Reads the frames of `codex app-server` and `codex exec --json`, and saved sessions, in both multi-agent versions. */
export const codex: Adapter = { name: "codex", detect, open: openTranslator, control: openControl, saved }
