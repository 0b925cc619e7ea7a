// A thread's background tasks, such as shells. A task has one run and no model, so its rules are few:
// the provider's word ends it for good, an end that was only inferred gives way to that word, and it is cut off with
// its connection as a child is. It outlives its owner's run, and keeps no tree from settling.

import { boundText, type Limits } from "../limits.ts"
import type { EndCause, EndStatus, Stopper } from "../model.ts"
import type { TaskSignal } from "../signal.ts"
import { type Arrival, CUT_OFF, type CutOffCause, isCutOff } from "./status.ts"
import { type TaskState, type Thread, withExtras } from "./thread.ts"

/** What a Stop has decided about one task. */
export interface TaskVerdict {
  readonly type: "stop_task"
  readonly taskId: string
  readonly isAsked: boolean
  readonly by: Stopper
}

export const isOpenTask = ({ end }: TaskState): boolean => end === null

export const hasOpenTasks = ({ extras }: Thread): boolean => extras?.tasks?.some(isOpenTask) ?? false

export const taskIn = ({ extras }: Thread, taskId: string): TaskState | undefined =>
  extras?.tasks?.find(({ id }) => id === taskId)

function withTask(thread: Thread, known: TaskState | undefined, task: TaskState, { endedTasks }: Limits): Thread {
  if (task === known) return thread
  const before = thread.extras?.tasks ?? []
  const tasks = known === undefined ? [...before, task] : before.map((each) => (each === known ? task : each))
  const others = tasks.filter((each) => each !== task && !isOpenTask(each))
  const dropped = others.length + Number(!isOpenTask(task)) > endedTasks ? others[0] : undefined
  return withExtras(thread, { tasks: tasks.filter((each) => each !== dropped) })
}

/** A command that is killed exits as a failure, and one that merely vanishes after a Stop did not complete. */
function ended(task: TaskState, status: EndStatus, cause: EndCause, at: number | null): TaskState {
  const wasStopped = task.stoppedBy !== null && (status === "failed" || (cause !== "reported" && !isCutOff(cause)))
  return { ...task, end: { status: wasStopped ? "interrupted" : status, cause }, endedAt: at }
}

function withStatus(task: TaskState, { status, source }: TaskSignal, { at, wire }: Arrival): TaskState {
  const { end, endedAt } = task
  if (end?.cause === "reported") return task
  const wasCutOff = end !== null && isCutOff(end.cause)
  if (status !== "running") {
    return end === null || wasCutOff || source === undefined ? ended(task, status, source ?? "reported", at) : task
  }
  const isNewer = wire === null || endedAt === null || wire > endedAt
  return wasCutOff && isNewer ? { ...task, end: null, endedAt: null } : task
}

export function onTask(thread: Thread, signal: TaskSignal, moment: Arrival, limits: Limits): Thread {
  const known = taskIn(thread, signal.taskId)
  if (known === undefined && signal.ifListed) return thread
  const text = (value: string | null | undefined): string | null => boundText(value, limits.textBytes)
  const isUnstoppable = typeof signal.takesStop === "boolean" ? !signal.takesStop : known?.isUnstoppable
  const described: TaskState = {
    id: signal.taskId,
    kind: known === undefined || known.kind === "other" ? (signal.kind ?? "other") : known.kind,
    description: known?.description ?? text(signal.description),
    outputFile: known?.outputFile ?? text(signal.outputFile),
    handle: known?.handle ?? text(signal.handle),
    ...(isUnstoppable && { isUnstoppable }),
    startedAt: known?.startedAt ?? (signal.status === "running" ? moment.at : null),
    end: known?.end ?? null,
    endedAt: known?.endedAt ?? null,
    stoppedBy: known?.stoppedBy ?? null,
  }
  const isSame =
    known?.kind === described.kind &&
    known.description === described.description &&
    known.outputFile === described.outputFile &&
    known.handle === described.handle &&
    known.isUnstoppable === described.isUnstoppable &&
    known.startedAt === described.startedAt
  return withTask(thread, known, withStatus(isSame ? known : described, signal, moment), limits)
}

export function onTaskVerdict(thread: Thread, verdict: TaskVerdict, limits: Limits): Thread {
  const known = taskIn(thread, verdict.taskId)
  if (known === undefined || !isOpenTask(known)) return thread
  const task = { ...known, stoppedBy: verdict.isAsked ? (known.stoppedBy ?? verdict.by) : null }
  return withTask(thread, known, task, limits)
}

/** The deadline of the owner's Stop says nothing about its tasks. */
export function withTasksCutOff(thread: Thread, cause: CutOffCause, { at }: Arrival): Thread {
  if (cause === "stop_unconfirmed" || !hasOpenTasks(thread)) return thread
  const tasks = thread.extras?.tasks?.map((task) => (isOpenTask(task) ? ended(task, CUT_OFF[cause], cause, at) : task))
  return withExtras(thread, { tasks })
}
