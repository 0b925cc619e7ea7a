import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import { quote } from "../play/print.ts"

/** Folds the events of ended connections as a client would, and lists each break of the order that they promise. */
export function orderFaults(events: ReadonlyArray<SubagentEvent>): Array<string> {
  const latest = new Map<string, Subagent>()
  const faults: Array<string> = []
  for (const [index, { seq, type, subagent }] of events.entries()) {
    const fault = (text: string) => faults.push(`Event ${seq}, ${type} ${quote(subagent.id)}, ${text}.`)
    const before = latest.get(subagent.id)
    const wasOpen = before !== undefined && isOpen(before.status)
    if (seq <= (events[index - 1]?.seq ?? 0)) fault("has a seq that does not rise")
    if (type === "started" ? wasOpen : type === "ended" ? !wasOpen : before === undefined) fault("is out of turn")
    if (isOpen(subagent.status) !== (type === "updated" ? wasOpen : type === "started")) fault(`is ${subagent.status}`)
    if (subagent.parentId !== null && !latest.has(subagent.parentId)) fault("comes before its parent")
    if (JSON.stringify(before) === JSON.stringify(subagent)) fault("changes nothing")
    latest.set(subagent.id, subagent)
  }
  for (const [id, { status }] of latest) if (isOpen(status)) faults.push(`${quote(id)} never ends.`)
  return faults
}
