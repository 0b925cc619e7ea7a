// What a model is told of a subagent. It pays for each field, and what a panel shows or the app keeps is not for it.

import type { Subagent } from "@agent-rollcall/core"

export const TOLD_FIELDS = [
  "id",
  "parentId",
  "rootId",
  "provider",
  "origin",
  "status",
  "waitingOn",
  "cause",
  "inferred",
  "run",
  "name",
  "nickname",
  "role",
  "model",
  "prompt",
  "spawnCallId",
  "rootTurnId",
  "activity",
  "result",
  "error",
  "usage",
  "costUsd",
  "contextTokens",
  "steps",
  "toolCalls",
  "startedAt",
  "endedAt",
  "truncated",
] as const satisfies ReadonlyArray<keyof Subagent>

export const TOLD_USAGE = ["inputTokens", "cachedInputTokens", "outputTokens", "complete", "incompleteReason"] as const

function showing<A extends object>(copy: A, fields: ReadonlyArray<string>): A {
  for (const key of Object.keys(copy))
    if (!fields.includes(key)) Object.defineProperty(copy, key, { enumerable: false })
  return Object.freeze(copy)
}

/** The app can read every field, but the others are not enumerable, so no JSON of it has them, whoever makes it. */
export const forModel = (record: Subagent): Subagent =>
  showing({ ...record, usage: showing({ ...record.usage }, TOLD_USAGE) }, TOLD_FIELDS)
