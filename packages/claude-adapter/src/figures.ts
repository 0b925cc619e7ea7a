// Counts and times, in the fields that no Schema checks.

import { type Fields, textOf } from "@agent-rollcall/core/adapter"

export const countOf = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined

export function timeOf(frame: Fields): number | undefined {
  const text = textOf(frame.written_at) ?? textOf(frame.timestamp)
  return text === undefined ? undefined : Date.parse(text)
}
