import type { Adapter } from "@agent-rollcall/core/adapter"
import { openControl } from "./control/control.ts"
import { detect, openTranslator } from "./translate.ts"

/** The adapter without its saved sessions, which need Node. */
export const codex: Adapter = { name: "codex", detect, open: openTranslator, control: openControl }
