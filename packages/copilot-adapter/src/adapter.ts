import type { Adapter } from "@agent-rollcall/core/adapter"

/** Claims no frame yet. */
export const copilot: Adapter = {
  name: "copilot",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
}
