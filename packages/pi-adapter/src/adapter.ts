import type { Adapter } from "@agent-rollcall/core/adapter"

/** Claims no frame yet. */
export const pi: Adapter = {
  name: "pi",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
}
