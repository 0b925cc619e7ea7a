// A session's plan. Each version is an item of its own.

import type { PlanStep } from "@agent-rollcall/core"
import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, isRootSession, keyOf, nextNumber } from "./context.ts"
import { flushThought } from "./items.ts"

function stepsIn(entries: unknown): Array<PlanStep> {
  return (Array.isArray(entries) ? entries.map(fieldsOf) : []).flatMap(({ content, status }) => {
    if (typeof content !== "string" || status === "cancelled") return []
    return [{ text: content, status: status === "in_progress" || status === "completed" ? status : "pending" }]
  })
}

/** `plan` has `entries`, or Markdown as `content`, or neither once it is removed. */
export function onPlan({ entries, content }: Fields, context: Context): Array<Signal> {
  const { shared, local, id, wants } = context
  if (!wants?.thoughts || isRootSession(context)) return []
  const plan = { text: textOf(content) ?? null, steps: stepsIn(entries) }
  const [key, version] = [keyOf("plan", id), JSON.stringify(plan)]
  const before = local.get(key)
  if (version === before || (before === undefined && plan.text === null && plan.steps.length === 0)) return []
  local.set(key, version)
  const item = { kind: "plan", id: `plan#${nextNumber(shared, keyOf("plans", id))}`, ...plan } as const
  return [...flushThought(context), { type: "thought", id, item }]
}
