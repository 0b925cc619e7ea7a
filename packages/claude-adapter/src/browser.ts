import type { Adapter } from "@agent-rollcall/core/adapter"
import { control } from "./control.ts"
import { API_ERROR, HANDBACK_STUB, NO_OUTPUT } from "./endings.ts"
import { STOPPED_CALL } from "./messages.ts"
import { STOPPED_WITH_WORKFLOW } from "./tasks.ts"
import { detect, openTranslator } from "./translate.ts"

/** The adapter without its saved sessions, which need Node. */
export const claude: Adapter = {
  name: "claude",
  detect,
  open: openTranslator,
  control,
  phrases: [STOPPED_CALL, STOPPED_WITH_WORKFLOW, API_ERROR, HANDBACK_STUB, NO_OUTPUT],
}
