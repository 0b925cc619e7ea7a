import type { Rollcall } from "../api.ts"

/** For a transport: resolves once a full store has room, or is undefined if it has now. A store's failure is told elsewhere. */
export const roomIn = (rollcall: Rollcall): Promise<void> | undefined =>
  rollcall.isFull() ? rollcall.flush().catch(() => {}) : undefined
