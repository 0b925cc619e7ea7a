// The `system/task_*` lines and the background list: the part of the wire that is to be trusted on status.

import { type EndStatus, type Outcome, type RunKey, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { API_ERROR, noteRun, outcomeOfCompleted } from "./endings.ts"
import { factsAtStart, windowOf } from "./facts.ts"
import { hearEnd, hearStart, leaveForeground, unheard } from "./hearing.ts"
import type { Context, Identities, Reading } from "./identities.ts"
import { afterBackgroundEnd } from "./next-turn.ts"
import { beginShell, endShell, keepShells, listShell } from "./shells.ts"
import * as Wire from "./wire.ts"
import type { TaskLine, TaskNotification, TaskStarted, WorkflowEntry } from "./wire.ts"

// With no run ids, a child that its background work wakes starts and ends again under the same call. Its runs are
// told apart by counting: the nth notification of a call ends the run that the nth `task_started` began.

const nthRun = (callId: string, nth: number): RunKey => ({ key: nth <= 1 ? callId : `${callId}#${nth}`, sorts: false })

const isCall = (run: RunKey | undefined, task: TaskLine): run is RunKey =>
  run !== undefined && run.key === task.tool_use_id

/** The run of a line that is neither a start nor a notification. */
function latestRun(task: TaskLine, ids: Identities): RunKey | undefined {
  const run = ids.runOfTask(task)
  return isCall(run, task) ? nthRun(run.key, ids.count("starts", run.key)) : run
}

function startedRun(task: TaskStarted, ids: Identities): RunKey | undefined {
  const first = ids.runOfTask(task)
  return task.uuid && isCall(first, task) ? nthRun(first.key, ids.ordinal("starts", first.key, task.uuid)) : first
}

function beginRun(id: string, run: RunKey | undefined, ids: Identities): Array<Signal> {
  if (run === undefined) return []
  noteRun(id, run.key, ids)
  const early = ids.get("earlyEnd", run.key)
  const status = (["completed", "failed", "interrupted"] as const).find((known) => known === early)
  return [status === undefined ? { type: "run", id, run } : { type: "report", id, run, status }]
}

/** A further notification may only say the same again, so it opens no run. It waits for that run's start. */
function endedRun(task: TaskNotification, status: EndStatus, ids: Identities): RunKey | undefined {
  const first = ids.runOfTask(task)
  if (!isCall(first, task) || !task.uuid) return first
  const nth = ids.ordinal("ends", first.key, task.uuid)
  const begun = Math.max(1, ids.count("starts", first.key))
  if (nth > begun) ids.set("earlyEnd", nthRun(first.key, nth).key, status)
  return nthRun(first.key, Math.min(nth, begun))
}

// A workflow's agents have no task lines. They show only in the snapshots that come with its progress.

export const STOPPED_WITH_WORKFLOW = /^Stopped because/

function readAgent(parentId: string, id: string, agent: WorkflowEntry, context: Context): Array<Signal> {
  const { ids } = context
  const run = { key: String(agent.attempt ?? 1).padStart(6, "0"), sorts: true }
  const { state, error, lastToolName: tool } = agent
  const sizes = { toolCalls: agent.toolCalls, contextTokens: agent.tokens }
  const signals: Array<Signal> = [{ type: "output", id, run, activity: tool && `Using ${tool}`, ...sizes }]
  if (state === "done") signals.push({ type: "report", id, run, status: "completed", result: agent.resultPreview })
  if (state === "error") {
    const wasStopped = agent.endedWithRun === "stopped" || STOPPED_WITH_WORKFLOW.test(error ?? "")
    signals.push({ type: "report", id, run, status: wasStopped ? "interrupted" : "failed", error })
  }
  const details = { name: agent.label, model: agent.model, prompt: agent.promptPreview }
  const facts = {
    ...factsAtStart(id, undefined, parentId, ids),
    phase: textOf(agent.phaseTitle),
    contextWindow: windowOf(id, agent.model, ids),
    takesStop: false,
  }
  return [...signals, { type: "register", id, parentId, ...details, ...facts }, ...unheard(id, context)]
}

function readCrew(workflowId: string, entries: ReadonlyArray<WorkflowEntry>, context: Context): Array<Signal> {
  const { ids } = context
  const crew = new Set(ids.getAll("crew", workflowId))
  const signals = entries.flatMap((entry) => {
    if (entry.type !== "workflow_agent" || !entry.agentId) return []
    crew.add(entry.agentId)
    return readAgent(workflowId, entry.agentId, entry, context)
  })
  ids.setAll("crew", workflowId, crew)
  const phase = textOf(entries.findLast(({ phaseTitle }) => phaseTitle)?.phaseTitle)
  return phase === undefined ? signals : [{ type: "describe", id: workflowId, phase }, ...signals]
}

/** No snapshot comes after the workflow's end, so an agent that the last one left open would stay so. */
const endCrew = (workflowId: string, status: EndStatus, ids: Identities): Array<Signal> =>
  ids
    .getAll("crew", workflowId)
    .map((id) =>
      status === "completed"
        ? { type: "hint", id, source: "idle", status }
        : { type: "hint", id, source: "unloaded", status: status === "unknown" ? status : "interrupted" },
    )

// The lines themselves.

export const AGENT_TYPES = new Set(["local_agent", "remote_agent", "in_process_teammate", "local_workflow"])

export const END_STATUS = new Map<string, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["stopped", "interrupted"],
  ["killed", "interrupted"],
])

function isAgent(task: Wire.ListedTask, ids: Identities): boolean {
  if (task.task_type) return AGENT_TYPES.has(task.task_type)
  return Boolean(task.subagent_type) || ids.get("caller", task.tool_use_id) !== undefined
}

const isOtherTask = ({ task_id }: Wire.TaskLine, ids: Identities): boolean => ids.get("owner", task_id) !== undefined

const detailsOf = (task: Wire.ListedTask) => ({
  name: task.description,
  role: task.task_type === "local_workflow" ? "workflow" : task.subagent_type,
})

/** The flag may change while a task runs. */
function ambienceOf({ task_id: id, ambient }: Wire.ListedTask, ids: Identities): { isAmbient?: boolean } {
  if (ambient) ids.set("ambient", id)
  else if (ids.get("ambient", id) === undefined) return {}
  else ids.delete("ambient", id)
  return { isAmbient: Boolean(ambient) }
}

export const readStarted = shapeHandler(Wire.TaskStarted, (task, context: Context): Reading => {
  const { ids } = context
  const { task_id: id, tool_use_id: callId } = task
  const knownParent = task.parent_task_id ?? ids.get("caller", callId)
  if (!isAgent(task, ids)) {
    // The shell of a child that is not named stands for itself, so that its lines are foreign, never the root's.
    ids.set("owner", id, knownParent ?? (task.owned_by_subagent ? id : ids.root))
    ids.set("turn", id, ids.get("turn", ids.root))
    // Older versions do not say. There, only the list tells which shells are in the background.
    const isBackground = task.is_backgrounded ?? task.task_type !== "local_bash"
    return isBackground && task.task_type ? beginShell(task, ids) : []
  }
  ids.set("hasChildren", ids.root)
  ids.delete("launching", task.description)
  ids.delete("description", callId)
  if (task.task_type === "local_workflow") ids.set("workflow", id)
  if (task.is_backgrounded) ids.set("background", id)
  if (task.task_type === "in_process_teammate" && !callId) ids.set("teammate", ids.root, id)
  if (knownParent && knownParent !== ids.root) ids.set("parent", id, knownParent)
  ids.set("title", id, task.description ?? "")
  const parentId = knownParent ?? ((task.spawn_depth ?? 1) <= 1 ? ids.root : undefined)
  const { cwd, effort } = factsAtStart(id, callId, parentId ?? ids.root, ids)
  const details = {
    ...detailsOf(task),
    ...ambienceOf(task, ids),
    prompt: task.prompt,
    spawnCallId: callId,
    cwd,
    effort,
  }
  const run = startedRun(task, ids)
  return [
    ...beginRun(id, run, ids),
    parentId ? { type: "register", id, parentId, ...details } : { type: "describe", id, ...details },
    ...hearStart(task, run, context),
  ]
})

export const readProgress = shapeHandler(Wire.TaskProgress, (task, context: Context): Reading => {
  const { ids } = context
  if (isOtherTask(task, ids)) return []
  const { task_id: id, description: activity, usage, workflow_progress: crew } = task
  const run = latestRun(task, ids)
  if (crew) return [{ type: "output", id, run, activity }, ...readCrew(id, crew, context)]
  if (ids.get("crew", id) !== undefined) return [{ type: "output", id, run, activity }]
  const output: Signal = {
    type: "output",
    id,
    run,
    activity,
    toolCalls: usage?.tool_uses,
    contextTokens: usage?.total_tokens,
  }
  const summary = textOf(task.summary)
  const isNews = summary !== undefined && summary !== ids.get("title", id)
  return isNews ? [output, { type: "describe", id, summary }] : [output]
})

export const readUpdated = shapeHandler(Wire.TaskUpdated, (task, context: Context): Reading => {
  const { ids } = context
  const { task_id: id, patch } = task
  const status = END_STATUS.get(patch.status ?? "")
  if (isOtherTask(task, ids)) {
    if (status !== undefined) return endShell(id, status, undefined, ids)
    return patch.is_backgrounded ? beginShell(task, ids) : []
  }
  if (patch.is_backgrounded) ids.set("background", id)
  if (status === undefined) {
    return [...readPause(id, patch.status, ids), ...(patch.is_backgrounded ? leaveForeground(id, context) : [])]
  }
  ids.delete("paused", id)
  const outcome = status === "completed" ? outcomeOfCompleted(id, {}, ids) : { status, error: patch.error }
  return [{ type: "hint", id, run: latestRun(task, ids), source: "status_patch", ...outcome }]
})

/** A paused task has not ended. It waits for someone to let it go on. */
function readPause(id: string, status: string | null | undefined, ids: Identities): Array<Signal> {
  if (status === "paused") {
    ids.set("paused", id)
    return [{ type: "active", id, waitingOn: "input" }]
  }
  if (status !== "running" || ids.get("paused", id) === undefined) return []
  ids.delete("paused", id)
  return [{ type: "active", id }]
}

/** `summary` is a title in old versions, for forked skills, and after an empty reply. */
function isTitle(
  { task_id: id, summary, ambient, report_message_uuids: sources }: Wire.TaskNotification,
  ids: Identities,
) {
  if (Array.isArray(sources) && sources.length > 0) return false
  return ambient || summary === ids.get("title", id) || /^Agent ".*" (?:completed|finished)$/.test(summary ?? "")
}

function outcomeOf(task: Wire.TaskNotification, status: EndStatus, ids: Identities): Outcome {
  const { summary } = task
  if (status !== "completed") return { status, error: status === "failed" ? summary : undefined }
  const text = isTitle(task, ids) ? undefined : summary
  const isSynthetic = !task.usage?.total_tokens && API_ERROR.test(text ?? "")
  const outcome = outcomeOfCompleted(task.task_id, { text, isSynthetic }, ids)
  return task.run_id || !text || outcome.result !== text ? outcome : { status, draft: text }
}

/** Only this line tells of a child that an earlier process left unfinished. It wakes nobody. */
function readUnfinished(task: Wire.TaskNotification, status: EndStatus, context: Context): Array<Signal> {
  const { ids } = context
  const { task_id: id, task_type: type, summary } = task
  if (id.startsWith("__orphan_summary__")) return []
  if (!(type ? AGENT_TYPES.has(type) : ids.get("title", id) !== undefined)) {
    return [{ type: "task", id: ids.root, taskId: id, status, ifListed: true }]
  }
  const name = /^[^"]*"(.*)" /.exec(summary ?? "")?.[1]
  return [
    ...endCrew(id, status, ids),
    { type: "report", id, ...outcomeOf(task, status, ids) },
    { type: "register", id, parentId: ids.get("parent", id) ?? ids.root, ...detailsOf({ ...task, description: name }) },
    ...(ids.count("runs", id) === 0 ? unheard(id, context) : []),
  ]
}

export const readNotification = shapeHandler(Wire.TaskNotification, (task, context: Context): Reading => {
  const { ids } = context
  const { task_id: id, usage } = task
  if (task.reason) ids.set("resumed", ids.root)
  const status = END_STATUS.get(task.status)
  if (isOtherTask(task, ids)) {
    if (status === undefined) return []
    const wakesRoot = ids.get("background", id) && ids.get("owner", id) === ids.root
    return [...endShell(id, status, task.output_file, ids), ...(wakesRoot ? afterBackgroundEnd(status, ids) : [])]
  }
  if (status === undefined) return new WrongShape("status is not completed, failed or stopped.")
  ids.delete("paused", id)
  if (task.reason === "unfinished_at_resume") return readUnfinished(task, status, context)
  const run = endedRun(task, status, ids)
  const outcome = outcomeOf(task, status, ids)
  const isForeground = ids.get("background", id) === undefined
  // Where a title stands for the result, the call's return brings that. With run ids, only a forked skill's does.
  const lacksResult = outcome.status === "completed" && Boolean(task.summary) && !outcome.result && !outcome.draft
  const report: Signal = {
    type: "report",
    id,
    run,
    ...outcome,
    resultFollows: lacksResult && isForeground && Boolean(!task.run_id || task.ambient),
    mayLinger: ids.getAll("lingerers", ids.root).includes(id),
  }
  const wake = isForeground || task.ambient ? [] : afterBackgroundEnd(status, ids)
  const outputFile = textOf(task.output_file)
  const told = hearEnd(id, run, outcome, context)
  if (outputFile !== undefined) told.push({ type: "describe", id, outputFile })
  if (ids.get("crew", id) !== undefined) return [...endCrew(id, status, ids), ...told, report, ...wake]
  const sizes = { toolCalls: usage?.tool_uses, contextTokens: usage?.total_tokens }
  return [...told, report, { type: "output", id, run, passive: true, ...sizes }, ...wake]
})

function readListed(task: Wire.ListedTask, ids: Identities): Array<Signal> {
  const { task_id: id, run_id: key } = task
  const parentId = task.parent_task_id ?? ids.get("parent", id) ?? ids.root
  const isAfterGap = ids.get("inDoubt", ids.root) !== undefined
  // A parent that began in a gap may never show. Its child is then better listed under the root than hidden.
  if (task.parent_task_id && !isAfterGap) ids.set("parent", id, task.parent_task_id)
  ids.set("background", id)
  if (!isAgent(task, ids)) {
    if (task.task_type && !isOtherTask(task, ids)) ids.set("owner", id, parentId)
    return isOtherTask(task, ids) ? listShell(task, ids) : []
  }
  ids.set("hasChildren", ids.root)
  // After a gap, its `task_started` has been and gone.
  if (isAfterGap) ids.delete("launching", task.description)
  if (task.description && ids.get("title", id) === undefined) ids.set("title", id, task.description)
  // `task_started` is about to tell more. And a version with no run ids lists no parents.
  const ambience = ambienceOf(task, ids)
  if (!key || ids.get("launching", task.description) !== undefined) {
    return ambience.isAmbient === undefined ? [] : [{ type: "describe", id, ...ambience }]
  }
  const run: RunKey = { key, sorts: true }
  return [
    { type: "output", id, run, passive: true },
    { type: "register", id, parentId, ...detailsOf(task), ...ambience },
  ]
}

/** After a gap, the list is all there is: who is in it is at work, and Claude does not say again how the rest ended. */
function readAfterGap(tasks: ReadonlyArray<Wire.ListedTask>, waiting: ReadonlySet<string>, ids: Identities) {
  const inDoubt = ids.getAll("inDoubt", ids.root)
  if (inDoubt.length === 0) return []
  ids.delete("inDoubt", ids.root)
  const live = new Set([ids.root, ...waiting, ...tasks.map((task) => task.task_id)])
  const working = tasks.filter((task) => isAgent(task, ids) && !waiting.has(task.task_id))
  const gone = inDoubt.filter((id) => !live.has(id) && ids.get("paused", id) === undefined)
  return [
    ...working.map(({ task_id: id }): Signal => ({ type: "output", id })),
    ...gone.flatMap((id) => endCrew(id, "unknown", ids)),
    ...gone.map((id): Signal => ({ type: "hint", id, source: "unloaded", status: "unknown" })),
  ]
}

export const readList = shapeHandler(Wire.TaskList, ({ tasks, waiting_task_ids }, { ids }: Context): Reading => {
  const waiting = new Set(waiting_task_ids)
  const before = ids.getAll("lingerers", ids.root)
  ids.setAll("lingerers", ids.root, new Set([...waiting, ...tasks.flatMap((task) => task.parent_task_id ?? [])]))
  const listed = tasks.flatMap((task) => readListed(task, ids))
  const shells = tasks.flatMap((task) => (isOtherTask(task, ids) ? task.task_id : []))
  return [
    ...listed,
    ...keepShells(shells, ids),
    ...readAfterGap(tasks, waiting, ids),
    ...[...new Set([...before, ...waiting])].map((id): Signal => ({ type: "linger", id, waiting: waiting.has(id) })),
  ]
})
