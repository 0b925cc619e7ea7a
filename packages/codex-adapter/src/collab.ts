// The items in which one thread speaks of another, in both multi-agent versions.

import {
  type EndStatus,
  type Fields,
  fieldsOf,
  type HintSignal,
  isRecord,
  type Item,
  type Memory,
  type Signal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, nameInPath, runOf } from "./context.ts"
import { unloaded } from "./threads.ts"
import { noteSpawner } from "./usage.ts"
import { AgentState, CollabToolCall, SubAgentActivity } from "./wire.ts"

export interface ItemContext extends Context {
  readonly threadId: string
  readonly turnId: string | null | undefined
  readonly isDone: boolean
}

interface Call {
  readonly id: string
  readonly name: string
  readonly input: unknown
  readonly output: string
  readonly isError: boolean
  readonly activity?: string | undefined
}

/** These frames register children, and so may come at any place: they say nothing of the actor's own run. */
function actorsCall({ threadId, isDone }: ItemContext, call: Call): Array<Signal> {
  const { id, name, input, output, isError, activity } = call
  const about = (item: Item, now: string | null | undefined): Signal => ({
    type: "output",
    id: threadId,
    passive: true,
    item,
    activity: now,
    dropsDraft: item.kind === "tool_call" && name !== "spawnAgent",
  })
  const started = about({ kind: "tool_call", id, name, input }, activity)
  return isDone ? [started, about({ kind: "tool_result", id, output, isError }, activity && null)] : [started]
}

/** Hints that a parent gives have no key of the child's run, so a repeat is told by its item's id. */
function once({ shared, threadId }: ItemContext, itemId: string, signals: Array<Signal>): Array<Signal> {
  if (signals.length === 0) return signals
  const key = `hinted:${threadId}:${itemId}:${signals.map(({ id }) => id).join()}`
  if (shared.get(key) !== undefined) return []
  shared.set(key, "yes")
  return signals
}

const TOOL_OF_ACTIVITY = new Map([
  ["started", "spawnAgent"],
  ["interacted", "messageAgent"],
  ["interrupted", "interruptAgent"],
])

export const readActivity = shapeHandler(SubAgentActivity, (item, context: ItemContext): Array<Signal> => {
  const { id: callId, agentThreadId: id, agentPath } = item
  const name = TOOL_OF_ACTIVITY.get(item.kind)
  const call = name && { id: callId, name, input: { agentPath }, output: id, isError: false }
  const signals = call ? actorsCall(context, call) : []
  switch (item.kind) {
    case "started": {
      noteSpawner(context, context.threadId)
      signals.push({
        type: "register",
        id,
        parentId: context.threadId,
        name: nameInPath(agentPath),
        model: item.model,
        effort: item.reasoningEffort,
        spawnCallId: callId,
        takesInput: false,
      })
      return signals
    }
    case "interrupted":
      return signals.concat(
        once(context, callId, [{ type: "hint", id, source: "parent_interrupted", status: "interrupted" }]),
      )
    case "completed": {
      const run = runOf(/^subagent-completed-([0-9a-f-]{36})$/.exec(callId)?.[1])
      const hint: Signal = { type: "hint", id, run, source: "hearsay", status: "completed" }
      return run === undefined ? once(context, callId, [hint]) : [hint]
    }
    default:
      return signals
  }
})

const STATUS_OF_STATE = new Map<string, EndStatus>([
  ["completed", "completed"],
  ["errored", "failed"],
  ["interrupted", "interrupted"],
  ["shutdown", "interrupted"],
])

const checkState = shapeChecker(AgentState)

export function hearsayOf({ agentsStates }: Pick<CollabToolCall, "agentsStates">): Array<Signal> {
  return Object.entries(isRecord(agentsStates) ? agentsStates : {}).flatMap(([id, value]): Array<Signal> => {
    const state = checkState(value)
    if (state instanceof WrongShape) return []
    const status = STATUS_OF_STATE.get(state.status)
    const text = status === "completed" ? { result: state.message } : { error: state.message }
    return status === undefined ? [] : [{ type: "hint", id, source: "hearsay", status, ...text }]
  })
}

/** Only a wait's `agentsStates` is read: the other tools give the state from before they acted. */
function aboutReceivers(item: CollabToolCall, context: ItemContext): Array<Signal> {
  const receivers = item.receiverThreadIds ?? []
  switch (item.tool) {
    case "spawnAgent": {
      const details = {
        prompt: item.prompt,
        model: item.model,
        effort: item.reasoningEffort,
        spawnCallId: item.id,
        takesInput: true,
      }
      return receivers.map((id) => ({ type: "register", id, parentId: context.threadId, ...details }))
    }
    case "wait":
      return once(context, item.id, hearsayOf(item))
    case "closeAgent":
      return item.status === "failed" ? [] : once(context, item.id, receivers.map(unloaded))
    default:
      return []
  }
}

export const readCollabCall = shapeHandler(CollabToolCall, (item, context: ItemContext): Array<Signal> => {
  const { id, tool: name, prompt, receiverThreadIds: agents } = item
  if (name === "spawnAgent") noteSpawner(context, context.threadId)
  const signals = actorsCall(context, {
    id,
    name,
    input: prompt ? { prompt } : { agents },
    output: agents?.join(", ") ?? "",
    isError: item.status === "failed",
    activity: name === "wait" ? "Waiting for its children" : undefined,
  })
  return context.isDone ? [...signals, ...aboutReceivers(item, context)] : signals
})

// A child's runs as its parent heard of them, for when the child's own word is not at hand.

const isSet = (memory: Memory, key: string): boolean => memory.get(key) !== undefined

export const wasHeardToEnd = (memory: Memory, id: string): boolean => isSet(memory, `end:${id}`)

/** Codex sends the parent no notice of an interruption. */
export const endsWithNotice = (memory: Memory, id: string): boolean =>
  wasHeardToEnd(memory, id) && memory.get(`end:${id}`) !== "interrupted"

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
  if (!wasHeardToEnd(memory, id)) return []
  const keys = isSet(memory, `keyed:${id}`) ? [callId] : [`before:${callId}`, callId]
  memory.delete(`end:${id}`)
  memory.set(`keyed:${id}`, "yes")
  memory.set(`followed:${id}`, "yes")
  return keys.map((key) => ({ type: "run", id, run: { key, sorts: false } }))
}

// A rollout and `codex exec` spell a call differently from `codex app-server`.

const camel = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())

/** Saved as `"running"` or `{ completed: text }`; `codex exec` has the live shape. */
export function liveState(state: unknown): Fields {
  if (!isRecord(state)) return { status: state }
  if ("status" in state) return state
  const [status, message] = Object.entries(state)[0] ?? []
  return { status, message }
}

export const liveCollabCall = (item: Fields): Fields => ({
  id: item.id,
  tool: camel(textOf(item.tool) ?? ""),
  status: item.status,
  receiverThreadIds: item.receiver_thread_ids,
  prompt: item.prompt,
  model: item.model,
  reasoningEffort: item.reasoning_effort,
  agentsStates: Object.fromEntries(
    Object.entries(fieldsOf(item.agents_states)).map(([id, state]) => [id, liveState(state)]),
  ),
})
