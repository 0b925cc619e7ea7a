// What this process learns from the agent that started it, and what it hands on to those that it starts.

import { usageFailure } from "../failure.ts"

/** How many more levels may be delegated. Each process in a chain has a tree of its own, so no tree can count them. */
export const DEPTH_LEFT = "ROLLCALL_DEPTH_LEFT"

const SESSION_IDS = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"]

/** With these, a child would take itself for a part of the caller's session. */
const OF_THE_CALLER = new Set([
  ...SESSION_IDS,
  "CODEX_SESSION_ID",
  "CLAUDECODE",
  "CLAUDE_CODE_CHILD_SESSION",
  "CLAUDE_CODE_ENTRYPOINT",
  "CLAUDE_CODE_SSE_PORT",
  "CLAUDE_PROJECT_DIR",
])

export const callerSessionId = (): string | undefined => SESSION_IDS.map((name) => process.env[name]).find(Boolean)

export function depthLeft(maxDepth: number): number {
  const inherited = process.env[DEPTH_LEFT]
  if (!inherited) return maxDepth
  if (!/^\d+$/.test(inherited)) throw usageFailure(`${DEPTH_LEFT} must be a whole number.`)
  return Math.min(maxDepth, Number(inherited))
}

export function childEnvironment(depth: number, added: Readonly<Record<string, string>> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !OF_THE_CALLER.has(name))
  return { ...Object.fromEntries(inherited), ...added, [DEPTH_LEFT]: String(depth) }
}
