// A workflow's agents have no task lines. They show only in the snapshots that come with its progress.

import type { EndStatus, Signal } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import type { WorkflowEntry } from "./wire.ts"

export const STOPPED_WITH_WORKFLOW = /^Stopped because/

function readAgent(parentId: string, id: string, agent: WorkflowEntry): Array<Signal> {
  const run = { key: String(agent.attempt ?? 1).padStart(6, "0"), sorts: true }
  const { state, error, lastToolName: tool } = agent
  const sizes = { toolCalls: agent.toolCalls, contextTokens: agent.tokens }
  const signals: Array<Signal> = [{ type: "output", id, run, activity: tool && `Using ${tool}`, ...sizes }]
  if (state === "done") signals.push({ type: "report", id, run, status: "completed", result: agent.resultPreview })
  if (state === "error") {
    const wasStopped = agent.endedWithRun === "stopped" || STOPPED_WITH_WORKFLOW.test(error ?? "")
    signals.push({ type: "report", id, run, status: wasStopped ? "interrupted" : "failed", error })
  }
  const details = { name: agent.label, model: agent.model, prompt: agent.promptPreview }
  return [...signals, { type: "register", id, parentId, ...details }]
}

export function readCrew(workflowId: string, entries: ReadonlyArray<WorkflowEntry>, ids: Identities): Array<Signal> {
  const crew = new Set(ids.getAll("crew", workflowId))
  const signals = entries.flatMap((entry) => {
    if (entry.type !== "workflow_agent" || !entry.agentId) return []
    crew.add(entry.agentId)
    return readAgent(workflowId, entry.agentId, entry)
  })
  ids.setAll("crew", workflowId, crew)
  return signals
}

/** No snapshot comes after the workflow's end, so an agent that the last one left open would stay so. */
export const endCrew = (workflowId: string, status: EndStatus, ids: Identities): Array<Signal> =>
  ids
    .getAll("crew", workflowId)
    .map((id) =>
      status === "completed"
        ? { type: "hint", id, source: "idle", status }
        : { type: "hint", id, source: "unloaded", status: status === "unknown" ? status : "interrupted" },
    )
