// What a caller was told that a child said. Claude wraps it, and sometimes puts other words in its place.

import type { Outcome } from "@agent-rollcall/core/adapter"
import { API_ERROR, HANDBACK_STUB, NO_OUTPUT } from "../endings.ts"

const FRAMED = /The report follows:\n((?: {2}.*(?:\n|$)|\n)*)/
const TRAILER = /(?:^|\n)agentId: [\w-]+[^\n]*(?:\n<usage>[^<]*<\/usage>)?\s*$/

/** The report inside the text of a result or of a hand-back. */
export const reportIn = (text: string): string =>
  FRAMED.exec(text)?.[1]?.replace(/^ {2}/gm, "").trimEnd() ?? text.replace(TRAILER, "")

export interface Completion {
  readonly said: string | undefined
  /** The size of the child's last request. */
  readonly tokens: number | undefined
  /** Whether this session's API tells usage at all. Some gateways do not. */
  readonly isMetered: boolean
}

/** Some versions call a child completed whose last message was an API error. No model wrote that, so it has no tokens. */
export function outcomeOfCompleted({ said, tokens, isMetered }: Completion): Outcome {
  if (!said || NO_OUTPUT.test(said) || HANDBACK_STUB.test(said)) return { status: "completed" }
  const isError = (tokens === 0 && isMetered) || (!tokens && API_ERROR.test(said))
  return isError ? { status: "failed", error: said } : { status: "completed", result: said }
}
