import type { Subagent } from "@agent-rollcall/core"
import { hasEnded } from "./exporter.ts"

/** TypeScript takes an enum for another of the same name and values. So these events fit AG-UI's types with no import. */
export enum EventType {
  SUBAGENT_STARTED = "SUBAGENT_STARTED",
  SUBAGENT_FINISHED = "SUBAGENT_FINISHED",
  SUBAGENT_ERROR = "SUBAGENT_ERROR",
  CUSTOM = "CUSTOM",
}

/** What AG-UI has no field for. */
export type AgUiMetadata = Pick<
  Subagent,
  "id" | "parentId" | "run" | "name" | "status" | "waitingOn" | "cause" | "inferred" | "result" | "error" | "usage"
>

/** One of AG-UI's events. */
export type AgUiEvent = { timestamp?: number; metadata: { rollcall: AgUiMetadata } } & (
  | {
      type: EventType.SUBAGENT_STARTED
      subagentRunId: string
      name: string
      description?: string
      parentSubagentRunId?: string
      parentToolCallId?: string
    }
  | {
      type: EventType.SUBAGENT_FINISHED
      subagentRunId: string
      result?: string
      outcome: { type: "success" } | { type: "suspended" }
    }
  | { type: EventType.SUBAGENT_ERROR; subagentRunId: string; message: string; code: string }
  | { type: EventType.CUSTOM; name: "rollcall.subagent_updated"; value: { subagentRunId: string } }
)

/** A child as of some time, under one `subagentRunId`. */
export interface Sighting {
  readonly id: string
  readonly subagent: Subagent
  readonly at: number
}

export function factsOf(subagent: Subagent): AgUiMetadata {
  const { id, parentId, run, name, status, waitingOn, cause, inferred, result, error, usage } = subagent
  return { id, parentId, run, name, status, waitingOn, cause, inferred, result, error, usage }
}

const common = ({ subagent, at }: Sighting) => ({
  ...(at > 0 && { timestamp: Math.round(at) }),
  metadata: { rollcall: factsOf(subagent) },
})

export function started(sighting: Sighting, parentSubagentRunId: string | undefined): AgUiEvent {
  const { id, name, role, prompt, spawnCallId } = sighting.subagent
  return {
    type: EventType.SUBAGENT_STARTED,
    subagentRunId: sighting.id,
    name: name ?? role ?? id,
    ...(prompt !== null && { description: prompt }),
    ...(parentSubagentRunId !== undefined && { parentSubagentRunId }),
    ...(spawnCallId !== null && { parentToolCallId: spawnCallId }),
    ...common(sighting),
  }
}

/** A run that is still open here gave way to the next one, which is no failure. */
export function finished(sighting: Sighting): AgUiEvent {
  const { status, cause, result, error } = sighting.subagent
  const about = { subagentRunId: sighting.id, ...common(sighting) }
  return hasEnded(sighting.subagent) && status !== "completed"
    ? { type: EventType.SUBAGENT_ERROR, message: error ?? `It ended as ${status} (${cause}).`, code: status, ...about }
    : { type: EventType.SUBAGENT_FINISHED, ...(result !== null && { result }), outcome: { type: "success" }, ...about }
}

export const suspended = (sighting: Sighting): AgUiEvent => ({
  type: EventType.SUBAGENT_FINISHED,
  subagentRunId: sighting.id,
  outcome: { type: "suspended" },
  ...common({ ...sighting, at: 0 }),
})

export const updated = (sighting: Sighting): AgUiEvent => ({
  type: EventType.CUSTOM,
  name: "rollcall.subagent_updated",
  value: { subagentRunId: sighting.id },
  ...common(sighting),
})
