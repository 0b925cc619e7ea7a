// Gemini CLI. A child is an `invoke_agent` call, which shows nothing but its start and its end.

import { textOf } from "@agent-rollcall/core/adapter"
import { agentNameIn, updateIn } from "../agent.ts"
import type { Dialect } from "../context.ts"

const ABORTED = /\baborted\b|cancell?ed by (?:the )?user/i
const DENIED = /denied by policy|was cancell?ed by the user/i

const isSpawn = (callId: unknown): boolean => textOf(callId)?.startsWith("invoke_agent__") ?? false

export const gemini: Dialect = {
  name: "gemini",
  detect: (frame) => agentNameIn(frame) === "gemini-cli" || isSpawn(updateIn(frame).toolCallId),
  phrases: [ABORTED, DENIED],
  childIn({ id, status, title, text, listedAs }) {
    if (!isSpawn(id)) return undefined
    const role = /^Delegating to agent '(.+)'$/.exec(title ?? "")?.[1]
    if (status === "in_progress") return { state: "running", role }
    // The call of a child that failed completes in the very same way.
    if (status === "completed") {
      return { state: "unknown", role, error: "It has ended, and Gemini does not say whether it succeeded." }
    }
    if (status !== "failed" || (listedAs === undefined && DENIED.test(text))) return undefined
    return ABORTED.test(text) ? { state: "interrupted" } : { state: "failed", error: textOf(text) }
  },
}
