// Shells. Every command has one, and it is a task only once its call has returned and left it running.

import type { EndStatus, Memory, Signal } from "@agent-rollcall/core/adapter"
import { factsOf, note, type ShellFacts, shells } from "./memory.ts"

export const statusOfExit = (exit: unknown): EndStatus => (exit === 0 ? "completed" : "failed")

const without = (shared: Memory, owner: string, shellId: string): Array<string> =>
  (factsOf(shared, owner).shells ?? []).filter((other) => other !== shellId)

export function noteShell(shellId: string, facts: ShellFacts, shared: Memory): ShellFacts {
  const known = { ...facts, ...shells.get(shared, shellId) }
  shells.set(shared, shellId, known)
  return known
}

export function listShell(id: string, taskId: string, description: string | undefined, shared: Memory): Array<Signal> {
  const { file: outputFile, end } = noteShell(taskId, { owner: id }, shared)
  const begun: Signal = { type: "task", id, taskId, kind: "shell", description, outputFile, status: "running" }
  if (end !== undefined) return [begun, { type: "task", id, taskId, ...end }]
  note(shared, id, { shells: [...without(shared, id, taskId), taskId] })
  return [begun]
}

export function endShell(taskId: string, end: NonNullable<ShellFacts["end"]>, shared: Memory): Array<Signal> {
  const known = shells.get(shared, taskId)
  if (known === undefined || (known.end !== undefined && known.end.source === undefined)) return []
  shells.set(shared, taskId, { ...known, end })
  note(shared, known.owner, { shells: without(shared, known.owner, taskId) })
  return [{ type: "task", id: known.owner, taskId, ifListed: true, ...end }]
}
