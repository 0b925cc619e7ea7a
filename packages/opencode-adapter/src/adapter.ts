import type { Adapter } from "@agent-rollcall/core/adapter"
import { openControl } from "./control.ts"
import { REFUSAL } from "./parts.ts"
import { saved } from "./saved/sessions.ts"
import { NO_TITLE } from "./spend.ts"
import { STOPPED_CALL } from "./tasks.ts"
import { detect, sent, translate } from "./translate.ts"

/** Reads the events of `opencode serve`. A frame is the `data` of one server-sent event. */
export const opencode: Adapter = {
  name: "opencode",
  detect,
  phrases: [REFUSAL, STOPPED_CALL, NO_TITLE],
  open({ shared, local }, wants) {
    const context = { shared, local, wants }
    return { translate: (frame) => translate(frame, context), sent }
  },
  saved,
  control: (context) => openControl(context),
}
