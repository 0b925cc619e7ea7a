// Grok. Each child has a session, and notifications of Grok's own tell its start, its spend and its end. They all come on
// the root's session and name the root as the parent, even for a grandchild.

import { type EndStatus, type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { updateIn } from "../agent.ts"
import { onChild, stageOf } from "../children.ts"
import { type Context, type Dialect, isRootSession, keyOf, loadOf, parentOf } from "../context.ts"
import { onShell } from "../dialect-control.ts"
import { answeredFor, flush } from "../items.ts"
import { figureIn, unseenSpend } from "../outcome.ts"
import { namedRoot } from "../roots.ts"
import { beginNamedTurn, endNamedTurn } from "../turns.ts"
import { callSpendIn, detailsIn } from "./task.ts"

const LAUNCHED = /^Subagent started in background\.\nsubagent_id: ([\w-]+)/

const ENDS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "interrupted"],
])

/** Its end is told even after a cancel, which leaves its call open. */
const AT_WORK = { state: "background", isEndTold: true } as const

const countIn = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined

function onSubagent(update: Fields, isLive: boolean, root: Context): Array<Signal> {
  const { shared, local } = root
  const id = textOf(update.subagent_id)
  if (id === undefined) return []
  const child = { ...root, id }
  const parentId = shared.get(keyOf("promptedIn", textOf(update.parent_prompt_id) ?? ""))
  const seen = { id, parentId, ...detailsIn(update), model: textOf(update.model) }
  // Only one that is heard from its start has a whole transcript.
  const isHeard = stageOf(child) !== undefined || (isLive && update.sessionUpdate === "subagent_spawned")
  const signals: Array<Signal> = isHeard ? [] : [{ type: "unheard", id }]
  const toolCalls = countIn(update.tool_calls ?? update.tool_call_count)
  // `tokens_used` is the size of its context, and no spend.
  const progress: Signal = { type: "output", id, toolCalls, contextTokens: countIn(update.tokens_used), passive: true }
  if (update.sessionUpdate !== "subagent_finished") {
    const contextWindow = countIn(update.context_window_tokens)
    return [...onChild({ ...seen, ...AT_WORK }, root), ...signals, progress, { type: "describe", id, contextWindow }]
  }
  const told = ENDS.get(update.status) ?? "unknown"
  // A child that was cut off may be called completed. Its own turn knows better.
  const state = told === "completed" && local.get(keyOf("lastStop", id)) === "cancelled" ? "interrupted" : told
  const error = state === "interrupted" ? undefined : textOf(update.error)
  const wake: Array<Signal> = update.will_wake && isLive ? [{ type: "expect", id: root.id }] : []
  return [...wake, ...signals, progress, ...onChild({ ...seen, state, result: textOf(update.output), error }, root)]
}

/** A root's figure holds its children's, so only a child's is read. That of one turn is exact. */
function onChildTurn(name: string, { stop_reason, usage }: Fields, child: Context): Array<Signal> {
  const { shared, local, id } = child
  local.set(keyOf("lastStop", id), String(textOf(stop_reason)))
  const { modelCalls, usageIsIncomplete, cacheCreationTokens, reasoningTokens } = fieldsOf(usage)
  const figure = figureIn({
    ...fieldsOf(usage),
    cachedWriteTokens: cacheCreationTokens,
    thoughtTokens: reasoningTokens,
  })
  if (figure === undefined) return [...flush(child), unseenSpend(child)]
  const firstKey = keyOf("firstTurn", id)
  // A tally would hide the calls of a further turn, and then falls short.
  if ((shared.get(firstKey) ?? name) !== name) return [...flush(child), unseenSpend(child)]
  shared.set(firstKey, name)
  const isShort = usageIsIncomplete || !figure.isWhole
  const incompleteReason = stop_reason !== "end_turn" ? "call_abandoned" : isShort ? "partly_reported" : null
  const steps = countIn(modelCalls) ?? 1
  return [...flush(child), { type: "tally", id, tokens: figure.tokens, steps, costUsd: null, incompleteReason }]
}

function onTask({ task_snapshot, will_wake, ...started }: Fields, owner: Context): Array<Signal> {
  const task = task_snapshot ? fieldsOf(task_snapshot) : started
  const taskId = textOf(task.task_id)
  if (taskId === undefined) return []
  const end = task.explicitly_killed || task.signal ? "interrupted" : task.exit_code === 0 ? "completed" : "failed"
  const details = {
    description: textOf(task.description) ?? textOf(task.command),
    outputFile: textOf(task.output_file),
  }
  const wake: Array<Signal> = will_wake && isRootSession(owner) ? [{ type: "expect", id: owner.id }] : []
  return [...wake, ...onShell({ taskId, status: task_snapshot ? end : "running", ...details }, owner)]
}

function onOwnUpdate(update: Fields, isLive: boolean, context: Context): Array<Signal> {
  switch (update.sessionUpdate) {
    case "subagent_spawned":
    case "subagent_progress":
    case "subagent_finished":
      return onSubagent(update, isLive, context)
    case "response_completed":
      return isLive ? callSpendIn(update.usage, context) : []
    case "turn_completed": {
      const name = textOf(update.prompt_id) ?? ""
      if (!isRootSession(context)) return parentOf(context) === undefined ? [] : onChildTurn(name, update, context)
      return endNamedTurn(name, update.stop_reason, update.agent_result, context)
    }
    case "interaction_resolved":
      return answeredFor(textOf(update.tool_call_id) ?? "", context)
    case "task_backgrounded":
    case "task_completed":
      return isLive ? onTask(update, context) : []
    default:
      return []
  }
}

export const grok: Dialect = {
  name: "grok",
  detect(frame) {
    if (textOf(frame.method)?.startsWith("_x.ai/") || fieldsOf(fieldsOf(frame.result)._meta).grokShell) return true
    return (
      "x.ai/tool" in fieldsOf(updateIn(frame)._meta) || "agentTimestampMs" in fieldsOf(fieldsOf(frame.params)._meta)
    )
  },
  childrenAreSessions: true,
  showsWords: true,
  phrases: [LAUNCHED],
  // A call in the background returns ahead of its child's announcement, and the turn may end between the two.
  childIn({ status, input, output, text }) {
    const id = status === "completed" ? LAUNCHED.exec(text)?.[1] : undefined
    if (id !== undefined) return { ...AT_WORK, ...detailsIn(input), id }
    const returned = output.type === "SubagentCompleted" ? textOf(output.subagent_id) : undefined
    return returned
      ? { ...detailsIn(input), id: returned, state: "completed", result: textOf(output.output) }
      : undefined
  },
  read(method, params, context) {
    const { shared, id } = context
    const [update, meta] = [fieldsOf(params.update), fieldsOf(params._meta)]
    const running = textOf(params.runningPromptId)
    const promptId = running ?? textOf(meta.promptId)
    if (promptId !== undefined) shared.set(keyOf("promptedIn", promptId), id)
    const isOfRoot = meta.isReplay || "subagent_id" in update || method === "_x.ai/session/prompt_complete"
    const signals = isOfRoot && !isRootSession(context) ? namedRoot(context) : []
    if (running !== undefined && !isRootSession(context))
      return [{ type: "describe", id, prompt: textOf(params.runningText) }]
    if (running !== undefined) return beginNamedTurn(running, running.includes("-completed-"), context)
    const isLive = !meta.isReplay && loadOf(context) === undefined
    return method.startsWith("_x.ai/") ? [...signals, ...onOwnUpdate(update, isLive, context)] : signals
  },
  async list(sessionId, request) {
    const { subagents } = fieldsOf(fieldsOf(await request("_x.ai/subagent/list_running", { sessionId })).result)
    return (Array.isArray(subagents) ? subagents.map(fieldsOf) : []).flatMap(
      ({ subagentId, description, subagentType }) => {
        const id = textOf(subagentId)
        return id === undefined ? [] : { ...AT_WORK, id, name: textOf(description), role: textOf(subagentType) }
      },
    )
  },
  stop: ({ id }, request) => request("_x.ai/subagent/cancel", { subagentId: id }),
  stopTask: (taskId, owner, request) => request("_x.ai/task/kill", { sessionId: owner.id, taskId }),
}
