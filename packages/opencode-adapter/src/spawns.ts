// What looks like a spawn. It is loose on purpose, so that it outlasts a change which the readers miss.

import { fieldsOf, isRecord, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import type { Event } from "./events.ts"

export function spawnsIn({ properties: { part } }: Event): Array<SpawnSign> | undefined {
  if (!isRecord(part) || part.tool === undefined) return undefined
  const { status, input } = fieldsOf(part.state)
  const id = textOf(part.callID) ?? textOf(part.id)
  // While a call is pending, its input is still being written.
  if (id === undefined || status === "pending") return undefined
  if (part.tool !== "task" && fieldsOf(input).subagent_type === undefined) return undefined
  const called = { id, state: "called" } as const
  return status === "running" ? [called] : [called, { id, state: status === "error" ? "refused" : "returned" }]
}
