// The earlier draft of subagents, which some agents still send. It is read as the `subagent_update` that replaced it.

import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { DraftUpdate, State } from "./wire.ts"

const STATES = new Map<string, State>([
  ["completed", { state: "idle", stopReason: "end_turn" }],
  ["failed", { state: "idle", stopReason: "error" }],
  ["cancelled", { state: "idle", stopReason: "cancelled" }],
  ["disconnected", { state: "unknown" }],
])

export const stateInDraft = ({ state, error }: DraftUpdate): State | undefined =>
  state ? { state, ...STATES.get(state), error } : undefined

/** Only Cursor names it. */
export const spawnCallIn = ({ _meta }: DraftUpdate): string | undefined =>
  textOf(fieldsOf(fieldsOf(_meta).cursor).toolCallId)
