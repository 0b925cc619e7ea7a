// What a thread says, does and asks. Each item counts once, and only some of them show that the run is at work.

import type { Limits } from "../limits.ts"
import type { Item } from "../model.ts"
import type { OutputSignal, WaitSignal } from "../signal.ts"
import { appendBounded, boundText } from "./bounded.ts"
import { isStale, type Life, lifeWith, type Moment } from "./life.ts"
import { withGap, withWork } from "./spend.ts"
import { onWork } from "./status.ts"
import { decided, type Step, withLife } from "./step.ts"
import { type Thread, threadWith } from "./thread.ts"
import { withItem, withWait, workWith } from "./work.ts"

/** Most frames are streaming deltas of a run that is known to be at work, which change nothing. */
export const isMereProgress = (life: Life, signal: OutputSignal): boolean =>
  signal.item === undefined &&
  signal.activity === undefined &&
  life.phase === "working" &&
  life.held === null &&
  !(signal.retrying || signal.dropsDraft || signal.contextTokens || signal.toolCalls) &&
  (signal.run === undefined || signal.run.key === life.key)

/** Unlike a template, `join` gives a flat string, which is smaller to keep and quicker to compare. */
const sightOf = (item: Item): string => [item.kind === "tool_result" ? "<" : ">", item.id].join("")

/** Null if it was seen before. */
const markSeen = (thread: Thread, sight: string, limits: Limits): Thread | null =>
  thread.seen.includes(sight)
    ? null
    : threadWith(thread, { seen: appendBounded(thread.seen, sight, limits.rememberedIds) })

export function onWait(thread: Thread, signal: WaitSignal, moment: Moment, limits: Limits): Step {
  // Request ids may start again from 0 in the provider's next process.
  const marked = markSeen(thread, `?${signal.run?.key ?? ""}:${signal.requestId}`, limits)
  if (marked === null) return { thread, reason: "repeat" }
  const { requestId: id, reason, callId = null, summary = null } = signal
  const item: Item = { kind: "request", id, reason, callId, summary }
  const next = withLife(marked, onWork(marked.life, true, moment)[0])
  if (next.life.end !== null) return { thread: next, reason: "stray", item }
  return {
    thread: threadWith(next, { work: withWait(next.work, signal, limits.rememberedIds) }),
    reason: "waiting",
    item,
  }
}

export function onOutput(
  before: Thread,
  signal: OutputSignal,
  isNewKey: boolean,
  moment: Moment,
  limits: Limits,
): Step {
  const { item } = signal
  const marked = item === undefined ? before : markSeen(before, sightOf(item), limits)
  if (marked === null) return { thread: before, reason: "repeat" }

  // A prompt or a tool's result can trail a run; only the model's own output shows that it is at work.
  const isFromModel =
    !signal.passive && (item?.kind === "tool_call" || (item?.kind === "text" && item.role === "assistant"))
  const step: Step =
    !signal.passive && (item === undefined || isFromModel || marked.life.phase === "pending")
      ? decided(marked, onWork(marked.life, isNewKey || isFromModel, moment))
      : { thread: marked, reason: marked.life.end === null ? "progress" : "stray" }

  let { life, work, spend, contextTokens } = step.thread
  if (isFromModel && life.phase !== "reported" && !signal.isCounted) spend = withWork(spend, moment.wire)
  if (signal.retrying) spend = withGap(spend, "call_abandoned")
  if (isFromModel && item.kind === "text") life = lifeWith(life, { draft: boundText(item.text, limits.textBytes) })
  if (signal.dropsDraft && life.draft !== null && life.end === null) life = lifeWith(life, { draft: null })
  if (signal.contextTokens && !isStale(life, moment)) contextTokens = signal.contextTokens
  if (signal.toolCalls && signal.toolCalls > work.callsReported)
    work = workWith(work, { callsReported: signal.toolCalls })
  if (life.end === null) {
    if (item !== undefined) work = withItem(work, item, limits.rememberedIds)
    const activity = signal.activity === undefined ? work.activity : boundText(signal.activity, limits.textBytes)
    if (activity !== work.activity) work = workWith(work, { activity })
  }
  const { thread } = step
  const isSame =
    life === thread.life && work === thread.work && spend === thread.spend && contextTokens === thread.contextTokens
  return {
    thread: isSame ? thread : threadWith(thread, { life, work, spend, contextTokens }),
    reason: step.reason,
    item,
  }
}

export function onOlderOutput(thread: Thread, { item }: OutputSignal, limits: Limits): Step {
  const marked = item === undefined ? null : markSeen(thread, sightOf(item), limits)
  return marked === null ? { thread, reason: "older_run" } : { thread: marked, reason: "older_run", item }
}
