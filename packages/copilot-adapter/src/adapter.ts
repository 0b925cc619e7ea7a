import type { Adapter } from "@agent-rollcall/core/adapter"
import { openControl } from "./control.ts"
import { saved } from "./saved.ts"
import { SHELL_PHRASES } from "./shells.ts"
import { sent, translate } from "./translate.ts"
import { detect } from "./envelope.ts"

/** Reads Copilot CLI: the frames of `--headless`, the events of its SDK and of `--output-format json`, and saved sessions. */
export const copilot: Adapter = {
  name: "copilot",
  detect,
  phrases: SHELL_PHRASES,
  open({ shared, local }, wants) {
    const context = { shared, local, wants }
    return { translate: (frame) => translate(frame, context), sent }
  },
  saved,
  control: openControl,
}
