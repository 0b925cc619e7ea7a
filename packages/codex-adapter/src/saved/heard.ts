// A child's runs as its parent heard of them, for when the child's own word is not at hand.

import type { HintSignal, Memory, Signal } from "@agent-rollcall/core/adapter"

const isSet = (memory: Memory, key: string): boolean => memory.get(key) !== undefined

export const hasEnded = (memory: Memory, id: string): boolean => isSet(memory, `end:${id}`)

/** Codex sends the parent no notice of an interruption. */
export const endsWithNotice = (memory: Memory, id: string): boolean =>
  hasEnded(memory, id) && memory.get(`end:${id}`) !== "interrupted"

/** The latest word on a run stands, except that closing a child which has ended changes nothing. */
export function hearEnd(memory: Memory, hint: HintSignal): Array<Signal> {
  const { id, status } = hint
  const before = memory.get(`end:${id}`)
  if (before !== undefined && status === "interrupted") return []
  memory.set(`end:${id}`, status)
  const isKeyedByCall = isSet(memory, `followed:${id}`)
  if (hint.run !== undefined) memory.set(`keyed:${id}`, "yes")
  const heard = isKeyedByCall ? { ...hint, run: undefined } : hint
  return before === undefined || before === status ? [heard] : [{ type: "active", id }, heard]
}

/** More work for a child that has ended is a new run. Its turn id is not known, so the call stands for it. */
export function hearFollowUp(memory: Memory, id: string, callId: string): Array<Signal> {
  if (!hasEnded(memory, id)) return []
  const keys = isSet(memory, `keyed:${id}`) ? [callId] : [`before:${callId}`, callId]
  memory.delete(`end:${id}`)
  memory.set(`keyed:${id}`, "yes")
  memory.set(`followed:${id}`, "yes")
  return keys.map((key) => ({ type: "run", id, run: { key, sorts: false } }))
}
