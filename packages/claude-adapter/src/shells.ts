// Background tasks that are no agents: shells, monitors and the like. A slow command in the foreground has task lines
// too, and is not listed.

import { type EndStatus, fieldsOf, type Signal, type TaskKind, textOf } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import type { Block, ListedTask } from "./wire.ts"

const LAUNCHED = /^Command (?:running in background with ID|[^\n.]*background[^\n.]*?ID): ([\w-]+)/
const OUTPUT_FILE = /Output is being written to: (.+?\.output)\b/

/** What the result of a Bash call says, if its command runs on in the background. */
export function shellLaunchIn(text: string): { taskId: string; outputFile: string | undefined } | undefined {
  const taskId = LAUNCHED.exec(text)?.[1]
  return taskId === undefined ? undefined : { taskId, outputFile: OUTPUT_FILE.exec(text)?.[1] }
}

/** The monitor of a command is a `local_bash` like any other. Only its call tells, and the list names no call. */
export function noteMonitorCall({ name, input }: Block, ids: Identities): void {
  if (name === "Monitor") ids.set("monitoring", textOf(fieldsOf(input).description))
}

function kindOf({ task_type: type, description }: ListedTask, ids: Identities): TaskKind {
  if (type?.includes("monitor") || ids.get("monitoring", description) !== undefined) return "monitor"
  return type === "local_bash" ? "shell" : "other"
}

/** An ambient task is Claude's own housekeeping. One whose owner is not named, as in a workflow, goes to the root. */
export function listShell(task: ListedTask, ids: Identities): Array<Signal> {
  const { task_id: taskId, description } = task
  if (task.ambient) return []
  const owner = ids.get("owner", taskId)
  const id = ids.get("listedUnder", taskId) ?? (owner === undefined || owner === taskId ? ids.root : owner)
  ids.set("listedUnder", taskId, id)
  return [{ type: "task", id, taskId, status: "running", kind: kindOf(task, ids), description }]
}

/** For one that begins in the background, or moves there. Older versions send no list. */
export function beginShell(task: ListedTask, ids: Identities): Array<Signal> {
  const signals = listShell(task, ids)
  ids.delete("monitoring", task.description)
  ids.setAll("shells", ids.root, new Set(ids.getAll("shells", ids.root)).add(task.task_id))
  return signals
}

export function endShell(taskId: string, status: EndStatus, outputFile: unknown, ids: Identities): Array<Signal> {
  const id = ids.get("listedUnder", taskId)
  if (id === undefined) return []
  const others = ids.getAll("shells", ids.root).filter((other) => other !== taskId)
  ids.setAll("shells", ids.root, others)
  return [{ type: "task", id, taskId, status, outputFile: textOf(outputFile), ifListed: true }]
}

/** Takes the shells of a new list. Claude does not say again how the others ended. */
export function keepShells(listed: ReadonlyArray<string>, ids: Identities): Array<Signal> {
  const gone = ids.getAll("shells", ids.root).filter((taskId) => !listed.includes(taskId))
  ids.setAll("shells", ids.root, listed)
  return gone.flatMap((taskId): Array<Signal> => {
    const id = ids.get("listedUnder", taskId)
    return id === undefined ? [] : [{ type: "task", id, taskId, status: "unknown", source: "unloaded", ifListed: true }]
  })
}

/** Until a shell ends, only the result of its call names its output file. */
export function readShellResult({ content }: Block, threadId: string, ids: Identities): Array<Signal> {
  const launch = typeof content === "string" ? shellLaunchIn(content) : undefined
  if (launch === undefined || ids.get("listedUnder", launch.taskId) !== threadId) return []
  return [{ type: "task", id: threadId, ...launch, status: "running", ifListed: true }]
}
