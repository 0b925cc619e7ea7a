// ACP's own fields say what any client can show. `_meta.rollcall` says the rest, and Rollcall's ACP adapter reads it.

import type { Subagent } from "@agent-rollcall/core"
import { type Exporter, exporterOf, hasEnded, isSame } from "./exporter.ts"

export type { Exporter } from "./exporter.ts"

/** ACP's word for what a child is doing. */
export type AcpSubagentState =
  | { state: "running" | "requires_action" | "unknown" }
  | { state: "idle"; stopReason: "end_turn" | "cancelled" }
  | { state: "idle"; stopReason: "error"; error?: { code: number; message: string } }

/** What a `subagent_update` changes. A field that is left out stays as it was. */
export interface AcpSubagentFields {
  title?: string | null
  description?: string | null
  capabilities?: { cancel: Record<string, never> } | null
  state?: AcpSubagentState | null
  _meta?: { rollcall: Readonly<Record<string, unknown>> }
}

/** The params of a `session/update` notification, in ACP version 1. */
export interface AcpNotification {
  sessionId: string
  update:
    | ({ sessionUpdate: "subagent_update"; sessionId: string } & AcpSubagentFields)
    | {
        sessionUpdate: "session_message"
        messageId: string
        senderSessionId: string
        recipientSessionId: string
        content: Array<{ type: "text"; text: string }>
      }
}

/** Options of `exportAcp`. */
export interface AcpExportOptions {
  /** Tells the client that it may cancel each open child. The agent must then map `session/cancel` to `stop`. */
  readonly cancel?: boolean | undefined
}

const INTERNAL_ERROR = -32603

function stateOf({ status, waitingOn, error }: Subagent): AcpSubagentState | null {
  switch (status) {
    case "pending":
      return null
    case "running":
    case "waiting":
      return { state: waitingOn === "approval" || waitingOn === "input" ? "requires_action" : "running" }
    case "completed":
      return { state: "idle", stopReason: "end_turn" }
    case "failed":
      return {
        state: "idle",
        stopReason: "error",
        ...(error !== null && { error: { code: INTERNAL_ERROR, message: error } }),
      }
    case "interrupted":
    case "cancelled":
      return { state: "idle", stopReason: "cancelled" }
    case "unknown":
      return { state: "unknown" }
  }
}

function fieldsOf(subagent: Subagent, { cancel }: AcpExportOptions): AcpSubagentFields {
  const { run, status, waitingOn, cause, inferred, result, error } = subagent
  const { nickname, model, spawnCallId, usage, steps, costUsd } = subagent
  const standing = { run, status, waitingOn, cause, inferred, result, error }
  return {
    title: subagent.name,
    description: subagent.role,
    capabilities: cancel && !hasEnded(subagent) ? { cancel: {} } : null,
    state: stateOf(subagent),
    _meta: { rollcall: { ...standing, nickname, model, spawnCallId, usage, steps, costUsd } },
  }
}

function patchOf(before: AcpSubagentFields, after: AcpSubagentFields): AcpSubagentFields {
  const known = new Map(Object.entries(before))
  return Object.fromEntries(Object.entries(after).filter(([name, value]) => !isSame(known.get(name) ?? null, value)))
}

/**
 * Turns events into ACP's `session/update` notifications. A root's session has its `rootId`, and a child's its `id`.
 * Send them only to a client that offered `subagents`. Runs, causes and spend go in `_meta.rollcall`.
 */
export function exportAcp(send: (notification: AcpNotification) => void, options: AcpExportOptions = {}): Exporter {
  function tell(subagent: Subagent, before: Subagent | undefined): Subagent {
    const { id, run, prompt, result } = subagent
    const parent = subagent.parentId ?? subagent.rootId
    const patch = patchOf(before === undefined ? {} : fieldsOf(before, options), fieldsOf(subagent, options))
    const update = (fields: AcpSubagentFields) =>
      send({ sessionId: parent, update: { sessionUpdate: "subagent_update", sessionId: id, ...fields } })
    const message = (messageId: string, senderSessionId: string, recipientSessionId: string, text: string) => {
      const content = [{ type: "text" as const, text }]
      const fields = { messageId, senderSessionId, recipientSessionId, content }
      send({ sessionId: id, update: { sessionUpdate: "session_message", ...fields } })
    }

    // A child is announced before its messages, and its result comes before its end.
    const isOpening = before === undefined && result === null
    if (before === undefined) update(isOpening ? patch : {})
    if (prompt !== null && prompt !== before?.prompt) message("prompt", parent, id, prompt)
    if (result !== null && (result !== before?.result || run !== before.run))
      message(`result-${run}`, id, parent, result)
    if (!isOpening && Object.keys(patch).length > 0) update(patch)
    return subagent
  }

  return exporterOf<Subagent>({
    step: ({ subagent }, before) => tell(subagent, before),
    release(subagent) {
      if (hasEnded(subagent)) return
      tell({ ...subagent, status: "unknown", waitingOn: null, cause: "lost_sight", inferred: true }, subagent)
    },
  })
}
