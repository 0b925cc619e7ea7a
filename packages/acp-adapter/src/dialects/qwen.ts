// Qwen Code. A child is an `agent` call, whose status says little: `rawOutput` tells how it went. A child in the foreground
// streams its work on the root's session. One in the background shows nothing but a notice of its end, which wakes the root.

import {
  type EndStatus,
  type Fields,
  fieldsOf,
  type SendRequest,
  type Signal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { agentNameIn, updateIn } from "../agent.ts"
import { textOfCall } from "../calls.ts"
import { childOfHandle, onChild } from "../children.ts"
import { type Context, type Dialect, isAtRest, loadOf, parentOf, rootOf, type Sighting } from "../context.ts"
import type { AcpCall } from "../dialect.ts"
import { onShell } from "../dialect-control.ts"
import { flush } from "../items.ts"
import { figureIn } from "../outcome.ts"
import { beginNamedTurn, endNamedTurn, forgetTurn } from "../turns.ts"
import { detailsIn, spendIn } from "./task.ts"

const ABORTED = /\baborted\b|cancelled by (?:the )?user|its output was discarded/i
const LAUNCHED = /^Background agent launched successfully\.\ntask_id: (\S+)/
const RESUMED = /^Background task "([^"\n]+)" (?:continued|resumed|had completed; revived)/
const SHELL = /^Background shell started\.\nid: (\S+)/

const ENDS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "interrupted"],
])

const IN_BACKGROUND = { state: "background", isEndTold: true, hidesChildren: true } as const

/** The summary leaves descendants out. Its total may count thoughts twice, so it is not used. */
function spendOf(summary: unknown): Pick<Sighting, "tokens" | "steps"> {
  const { inputTokens, outputTokens, cachedTokens, thoughtTokens, rounds } = fieldsOf(summary)
  if (typeof inputTokens !== "number" || typeof outputTokens !== "number") return {}
  const usage = { inputTokens, outputTokens, thoughtTokens, cachedReadTokens: cachedTokens }
  const steps = Number.isSafeInteger(rounds) && Number(rounds) > 0 ? Number(rounds) : undefined
  return { tokens: figureIn({ ...usage, totalTokens: inputTokens + outputTokens })?.tokens, steps }
}

function standingOf({ status, output, text, meta, listedAs }: AcpCall): Sighting | undefined {
  if (output.status === "background") return { ...IN_BACKGROUND, handle: LAUNCHED.exec(text)?.[1] }
  if (status !== "completed" && status !== "failed") {
    // The root's call is pending while it asks for leave. A child's call stays so.
    const hasBegun = status === "in_progress" || meta.subagentSessionReady === true || "parentToolCallId" in meta
    return { state: hasBegun ? "running" : "proposed" }
  }
  if (listedAs === undefined && output.type !== "task_execution") return undefined
  const [told, spend] = [ENDS.get(output.status), spendOf(output.executionSummary)]
  if (told === "completed") return { ...spend, state: told, result: textOf(output.result) ?? textOf(text) }
  const error = textOf(output.terminateReason) ?? textOf(text)
  if (told === "interrupted" || (status === "failed" && ABORTED.test(`${error} ${text}`)))
    return { ...spend, state: "interrupted" }
  return { ...spend, state: told ?? (status === "failed" ? "failed" : "unknown"), error }
}

/** The task is repeated on later chunks, even once it runs again. Only this source comes once for each run. */
function onNotice({ source, backgroundTask }: Fields, root: Context): Array<Signal> {
  const { kind, status, taskId, toolUseId, commandLabel } = fieldsOf(backgroundTask)
  const [state, handle] = [ENDS.get(status), textOf(taskId)]
  if (source !== "background_task_completed" || state === undefined || handle === undefined) return []
  const wake: Array<Signal> = loadOf(root) === undefined ? [{ type: "expect", id: root.id }] : []
  const id = childOfHandle(root, handle) ?? textOf(toolUseId)
  if (kind === "agent" && id !== undefined)
    return [...wake, ...onChild({ id, state, handle, hidesChildren: true }, root)]
  const description = textOf(commandLabel)
  return kind === "shell" ? [...wake, ...onShell({ taskId: handle, status: state, description }, root)] : wake
}

function onUpdate(update: Fields, context: Context): Array<Signal> {
  const meta = fieldsOf(update._meta)
  if (meta.backgroundTask) return onNotice(meta, context)
  if (loadOf(context) !== undefined) return []
  // A load gives a child's sum again, after its end.
  if (meta.usage) return isAtRest(context) ? [] : [...flush(context), ...spendIn(meta.usage, context.id)]
  const taskId = meta.toolName === "run_shell_command" ? SHELL.exec(textOfCall(update))?.[1] : undefined
  return taskId === undefined ? [] : onShell({ taskId, status: "running" }, context)
}

async function agentsOf(sessionId: string, request: SendRequest): Promise<Array<Fields>> {
  const { tasks } = fieldsOf(await request("qwen/status/session/tasks", { sessionId }))
  return (Array.isArray(tasks) ? tasks.map(fieldsOf) : []).filter(({ kind }) => kind === "agent")
}

const CANCEL = "qwen/control/session/task/cancel"

export const qwen: Dialect = {
  name: "qwen",
  detect(frame) {
    if (agentNameIn(frame) === "qwen-code" || textOf(frame.method)?.startsWith("_qwencode/")) return true
    const meta = fieldsOf(updateIn(frame)._meta)
    const isOfCall = "toolName" in meta && ("provenance" in meta || "subagentSessionReady" in meta)
    return isOfCall || "qwenDiscreteMessage" in meta || ("parentToolCallId" in meta && "subagentType" in meta)
  },
  privateRequests: ["craft/drainMidTurnQueue", "craft/claimTodoStopGuardContinuation", "_qwencode/start_turn"],
  showsWords: true,
  phrases: [ABORTED, LAUNCHED, RESUMED, SHELL],
  ownerOf: ({ _meta }) => textOf(fieldsOf(_meta).parentToolCallId),
  isAside({ _meta, content }) {
    const { subagentProgress, source } = fieldsOf(_meta)
    const isNotice = source === "background_task_completed" || source === "background_notification"
    return isNotice || subagentProgress === true || fieldsOf(content).text === ""
  },
  childIn(call, caller) {
    const { input, output, text, meta } = call
    const id = meta.toolName === "send_message" ? childOfHandle(caller, RESUMED.exec(text)?.[1]) : undefined
    if (id !== undefined) return { ...IN_BACKGROUND, id, resumes: true }
    const standing = meta.toolName === "agent" ? standingOf(call) : undefined
    if (standing === undefined) return undefined
    const retold = {
      description: output.taskDescription,
      subagent_type: output.subagentName,
      prompt: output.taskPrompt,
    }
    // A grandchild shows only its start and its end.
    return { hidesChildren: parentOf(caller) !== undefined, ...detailsIn({ ...retold, ...input }), ...standing }
  },
  read(method, params, context) {
    if (method === "session/update") return onUpdate(fieldsOf(params.update), context)
    const name = textOf(params.turnId) ?? "goal"
    if (method === "_qwencode/start_turn") return beginNamedTurn(name, true, context)
    if (method !== "_qwencode/end_turn") return []
    const signals = endNamedTurn(name, params.reason, undefined, context)
    forgetTurn("goal", context)
    return signals
  },
  async list(sessionId, request) {
    const agents = (await agentsOf(sessionId, request)).toSorted((a, b) => Number(a.depth ?? 0) - Number(b.depth ?? 0))
    const callOf = (taskId: unknown) => textOf(agents.find(({ id }) => id === taskId)?.toolUseId)
    return agents.flatMap((agent) => {
      const { status, isBackgrounded, parentAgentId, subagentType, outputFile, error } = agent
      const [id, end] = [textOf(agent.toolUseId), ENDS.get(status)]
      if (id === undefined || (end === undefined && status !== "running")) return []
      const working = isBackgrounded ? IN_BACKGROUND : ({ state: "running" } as const)
      const details = { ...detailsIn(agent), role: textOf(subagentType), outputFile: textOf(outputFile) }
      const place = { id, parentId: callOf(parentAgentId), handle: textOf(agent.id) }
      return { ...working, ...details, ...place, state: end ?? working.state, error: textOf(error) }
    })
  },
  stop: async ({ handle: taskId, sessionId }, request) =>
    taskId && request(CANCEL, { sessionId, taskId, taskKind: "agent" }),
  stopTask: (taskId, owner, request) => request(CANCEL, { sessionId: rootOf(owner), taskId, taskKind: "shell" }),
}
