import type { Asked } from "./wire.ts"

/** The events that wait for an answer. */
export const REQUESTS: ReadonlyMap<string, "approval" | "input"> = new Map([
  ["permission.asked", "approval"],
  ["question.asked", "input"],
])

export const ANSWERS = ["permission.replied", "question.replied", "question.rejected"]

export function summaryOf({ permission, patterns, questions }: Asked): string | null {
  if (!permission) return questions?.map(({ question }) => question).join(" ") || null
  return patterns?.length ? `${permission}: ${patterns.join(", ")}` : permission
}
