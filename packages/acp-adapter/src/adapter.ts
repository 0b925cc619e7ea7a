import type { Adapter } from "@agent-rollcall/core/adapter"
import { openControl } from "./control.ts"
import { detect, openTranslator } from "./translate.ts"

/** Reads any agent that speaks the Agent Client Protocol, in version 1 or 2. */
export const acp: Adapter = { name: "acp", detect, open: openTranslator, control: openControl }
