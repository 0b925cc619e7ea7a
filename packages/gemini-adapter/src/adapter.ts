import type { Adapter } from "@agent-rollcall/core/adapter"

/** Claims no frame yet. */
export const gemini: Adapter = {
  name: "gemini",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
}
