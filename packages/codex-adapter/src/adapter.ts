import type { Adapter } from "@agent-rollcall/core/adapter"
import { codex as frames } from "./browser.ts"
import { saved } from "./saved/sessions.ts"

/** Reads the frames of `codex app-server` and `codex exec --json`, and saved sessions, in both multi-agent versions. */
export const codex: Adapter = { ...frames, saved }
