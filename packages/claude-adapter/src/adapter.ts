import type { Adapter } from "@agent-rollcall/core/adapter"
import { control } from "./control.ts"
import { API_ERROR, HANDBACK_STUB, NO_OUTPUT } from "./endings.ts"
import { STOPPED_CALL } from "./messages.ts"
import { saved } from "./saved/sessions.ts"
import { detect, openTranslator } from "./translate.ts"
import { STOPPED_WITH_WORKFLOW } from "./workflows.ts"

/** Reads Claude Code's stream-json output, and the messages of the Agent SDK's `query()`. */
export const claude: Adapter = {
  name: "claude",
  detect,
  open: openTranslator,
  control,
  saved,
  phrases: [STOPPED_CALL, STOPPED_WITH_WORKFLOW, API_ERROR, HANDBACK_STUB, NO_OUTPUT],
}
