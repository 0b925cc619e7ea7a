// With no run ids, a child that its background work wakes starts and ends again under the same call. Its runs are
// told apart by counting: the nth notification of a call ends the run that the nth `task_started` began.

import type { EndStatus, RunKey, Signal } from "@agent-rollcall/core/adapter"
import { noteRun } from "./endings.ts"
import type { Identities } from "./identities.ts"
import type { TaskLine, TaskNotification, TaskStarted } from "./wire.ts"

const nthRun = (callId: string, nth: number): RunKey => ({ key: nth <= 1 ? callId : `${callId}#${nth}`, sorts: false })

const isCall = (run: RunKey | undefined, task: TaskLine): run is RunKey =>
  run !== undefined && run.key === task.tool_use_id

/** The run of a line that is neither a start nor a notification. */
export function latestRun(task: TaskLine, ids: Identities): RunKey | undefined {
  const run = ids.runOfTask(task)
  return isCall(run, task) ? nthRun(run.key, ids.count("starts", run.key)) : run
}

export function beginRun(task: TaskStarted, ids: Identities): Array<Signal> {
  const { task_id: id, uuid } = task
  const first = ids.runOfTask(task)
  if (first === undefined) return []
  const run = uuid && isCall(first, task) ? nthRun(first.key, ids.ordinal("starts", first.key, uuid)) : first
  noteRun(id, run.key, ids)
  const early = ids.get("earlyEnd", run.key)
  const status = (["completed", "failed", "interrupted"] as const).find((known) => known === early)
  return [status === undefined ? { type: "run", id, run } : { type: "report", id, run, status }]
}

/** A further notification may only say the same again, so it opens no run. It waits for that run's start. */
export function endedRun(task: TaskNotification, status: EndStatus, ids: Identities): RunKey | undefined {
  const first = ids.runOfTask(task)
  if (!isCall(first, task) || !task.uuid) return first
  const nth = ids.ordinal("ends", first.key, task.uuid)
  const begun = Math.max(1, ids.count("starts", first.key))
  if (nth > begun) ids.set("earlyEnd", nthRun(first.key, nth).key, status)
  return nthRun(first.key, Math.min(nth, begun))
}
