// How much of a child's conversation the wire carries. It leaves out most prompts, which `task_started` makes up for,
// and a foreground child's text, unless the session has `forwardSubagentText`. What stays missing is `unheard`.
// Nothing is remembered of a child unless someone wants transcripts.

import type { Outcome, RunKey, Signal } from "@agent-rollcall/core/adapter"
import type { Context } from "./identities.ts"
import type { Message, TaskStarted } from "./wire.ts"

/** Of the connection: `true` or `false`, once its `initialize` or a foreground child has shown which. */
export const FORWARDS = "forwardsText"

const WITHHELD =
  "Claude sent none of the text of a foreground subagent. Set `forwardSubagentText: true` in the options of `query` " +
  "or `spawnClaude`, or in the `initialize` request of a connection of your own."

const QUEUED = /^\{"success":true,"message":"Message queued for delivery to ([\w-]+)/

export const unheard = (id: string, { wants }: Pick<Context, "wants">): Array<Signal> =>
  wants.thoughts ? [{ type: "unheard", id }] : []

/** Only the prompt of a first run in the foreground is forwarded, with an id. The others go by their run, live and saved. */
export const promptItem = (run: number | string, text: string) =>
  ({ kind: "text", id: `prompt:${run}`, role: "user", text }) as const

export function hearStart(task: TaskStarted, run: RunKey | undefined, context: Context): Array<Signal> {
  const { ids, wants, local } = context
  if (!wants.thoughts) return []
  const { task_id: id, tool_use_id: callId, prompt, is_backgrounded: isBackground } = task
  // A run that Claude begins by itself has a notice for its prompt, which only the child's file holds.
  if (run === undefined || !prompt || (task.task_type ?? "local_agent") !== "local_agent") return unheard(id, context)
  const nth = ids.ordinal("runs", id, run.key)
  ids.set("silent", id)
  // Older versions say that it is in the background only by the list, which comes first.
  if (!(isBackground ?? ids.get("background", id)))
    return nth > 1 || local.get(FORWARDS) === "false" ? unheard(id, context) : []
  // A call that is no Agent call is a follow-up.
  const isJoinedLate = nth === 1 && !task.ambient && ids.getAll("rootCalls", ids.root).includes(callId ?? "")
  const told: Signal = { type: "thought", id, run, item: promptItem(isJoinedLate ? run.key : nth, prompt) }
  return isJoinedLate ? [told, ...unheard(id, context)] : [told]
}

/** For a message that a model wrote, of a child. */
export function hearReply({ message: { content } }: Message, context: Context): Array<Signal> {
  const { ids, wants, local, threadId: id } = context
  const isWords = typeof content === "string" || content.every(({ type }) => type === "text" || type === "thinking")
  if (isWords && local.get(FORWARDS) !== "true" && isInForeground(id, context)) local.set(FORWARDS, "true")
  if (!wants.thoughts) return []
  ids.delete("silent", id)
  return ids.count("runs", id) === 0 ? unheard(id, context) : []
}

const isInForeground = (id: string, { ids }: Context): boolean =>
  ids.get("background", id) === undefined && ids.get("title", id) !== undefined

/** The part of a run that was in the foreground is over. */
export const leaveForeground = (id: string, context: Context): Array<Signal> =>
  context.local.get(FORWARDS) === "true" ? [] : unheard(id, context)

/** A foreground child has answered. That proves its text withheld, if none has ever come. */
export function noteAnswer(id: string, { status, result, draft }: Outcome, context: Context): void {
  const { ids, local } = context
  const isText = status === "completed" && Boolean(result ?? draft) && ids.get("handback", id) === undefined
  if (
    !isText ||
    ids.get("workflow", id) !== undefined ||
    local.get(FORWARDS) === "true" ||
    ids.get("background", id) !== undefined
  )
    return
  if (ids.get("title", id) === undefined && ids.get("prompted", id) === undefined) return
  local.set(FORWARDS, "false")
  context.withheld = WITHHELD
}

export function hearEnd(id: string, run: RunKey | undefined, outcome: Outcome, context: Context): Array<Signal> {
  const { ids, wants } = context
  noteAnswer(id, outcome, context)
  if (!wants.thoughts) return []
  const hasBegunUnseen = ids.count("runs", run === undefined ? id : `${id}/${run.key}`) === 0
  if (hasBegunUnseen || (outcome.status === "completed" && ids.get("silent", id))) return unheard(id, context)
  return ids.get("background", id) === undefined ? leaveForeground(id, context) : []
}

/** A message for a child at work reaches it between two requests, and no line shows where. */
export function hearSteering(result: string, context: Context): Array<Signal> {
  const id = QUEUED.exec(result)?.[1]
  return id === undefined ? [] : unheard(id, context)
}
