import type { Adapter } from "@agent-rollcall/core/adapter"

/** Claims no frame yet. */
export const qwen: Adapter = {
  name: "qwen",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
}
