// A thread's reasoning and plans, and its text while that is being written. All of it is only for those who ask.

import { type Fields, fieldsOf, type PlanStep, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, runOf } from "./context.ts"

const BETWEEN_PARTS = "\n\n"

const textsIn = (parts: unknown): Array<string> =>
  Array.isArray(parts) ? parts.filter((part) => typeof part === "string") : []

/** Most reasoning is encrypted, and shows at most a summary. */
export function readReasoning(id: string, turnId: string | null | undefined, item: Fields): Array<Signal> {
  const itemId = textOf(item.id)
  const text = [...textsIn(item.summary), textsIn(item.content).join("")].filter(Boolean).join(BETWEEN_PARTS)
  if (itemId === undefined || text === "") return []
  return [{ type: "thought", id, run: runOf(turnId), item: { kind: "reasoning", id: itemId, text } }]
}

// ---- Plans. Codex gives them no id, so one is made of what both the wire and the saved file show.

const VERSIONS_KEPT = 64

function stepOf(value: unknown): PlanStep {
  const { step, status } = fieldsOf(value)
  const isUnderWay = status === "inProgress" || status === "in_progress"
  return { text: textOf(step) ?? "", status: isUnderWay ? "in_progress" : status === "completed" ? status : "pending" }
}

/** FNV-1a. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5
  for (let n = 0; n < text.length; n++) hash = Math.imul(hash ^ text.charCodeAt(n), 0x01000193)
  return (hash >>> 0).toString(36)
}

interface PlanUpdate {
  readonly threadId: string
  readonly turnId: string | null | undefined
  /** Tells a plan that has come back to an earlier state from a frame that is repeated. */
  readonly stamp: string | number | undefined
}

/** How many earlier versions had the same content. With no stamp, only the latest version can be repeated. */
function countOfTwins({ local }: Pick<Context, "local">, { threadId, stamp }: PlanUpdate, content: string): number {
  const key = `plans:${threadId}`
  const versions = local.get(key)?.split(" ") ?? []
  const twins = versions.filter((version) => version.startsWith(`${content}@`))
  const own = `${content}@${stamp ?? ""}#`
  const repeated = (stamp === undefined ? versions.slice(-1) : twins).find((version) => version.startsWith(own))
  const countIn = (version: string): number => Number(version.slice(version.lastIndexOf("#") + 1))
  if (repeated !== undefined) return countIn(repeated)
  const count = Math.max(-1, ...twins.map(countIn)) + 1
  local.set(key, [...versions.slice(1 - VERSIONS_KEPT), own + count].join(" "))
  return count
}

export function readPlan(
  memory: Pick<Context, "local">,
  update: PlanUpdate,
  { explanation, plan }: Fields,
): Array<Signal> {
  if (!Array.isArray(plan)) return []
  const text = textOf(explanation) ?? null
  const steps = plan.map(stepOf)
  const content = hashOf(JSON.stringify([update.turnId ?? null, text, steps]))
  const id = `plan-${content}-${countOfTwins(memory, update, content)}`
  return [{ type: "thought", id: update.threadId, run: runOf(update.turnId), item: { kind: "plan", id, text, steps } }]
}

// ---- Deltas

const KIND_OF_DELTA = new Map<string, "text" | "reasoning" | "tool_result">([
  ["item/agentMessage/delta", "text"],
  ["item/plan/delta", "text"],
  ["item/reasoning/summaryTextDelta", "reasoning"],
  ["item/reasoning/summaryPartAdded", "reasoning"],
  ["item/reasoning/textDelta", "reasoning"],
  ["item/commandExecution/outputDelta", "tool_result"],
])

export function deltaIn(method: string, id: string, { itemId, delta, summaryIndex }: Fields): Array<Signal> {
  const kind = KIND_OF_DELTA.get(method)
  const text = method === "item/reasoning/summaryPartAdded" && summaryIndex ? BETWEEN_PARTS : textOf(delta)
  return kind && text && typeof itemId === "string" ? [{ type: "delta", id, kind, itemId, text }] : []
}
