import type { Adapter } from "@agent-rollcall/core/adapter"
import { claude as frames } from "./browser.ts"
import { saved } from "./saved/sessions.ts"

/** Reads Claude Code's stream-json output, and the messages of the Agent SDK's `query()`. */
export const claude: Adapter = { ...frames, saved }
