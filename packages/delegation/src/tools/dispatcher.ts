import { messageOf } from "@agent-rollcall/core/adapter"
import type { Delegation } from "../api.ts"
import { callsOf } from "./calls.ts"
import type { Caller, Dispatcher } from "./types.ts"

/** Runs the tool calls of one caller. */
export function createDispatcher(delegation: Delegation, { callerId, timeoutMs }: Caller): Dispatcher {
  const call = callsOf(delegation, { callerId, timeoutMs })
  return async (tool, args, options) => {
    try {
      const value = await call(tool, args, { signal: options?.signal })
      return { isError: false, value, text: JSON.stringify(value) }
    } catch (error) {
      const value = { error: messageOf(error) }
      return { isError: true, value, text: JSON.stringify(value) }
    }
  }
}
