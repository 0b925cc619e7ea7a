// A step is one model call, with its tools: what it writes, and what it spends.

import type { OutputSignal, RunKey, Signal, Tokens } from "@agent-rollcall/core/adapter"
import { owedCall, REJOINS } from "../memory.ts"
import { effortOf } from "../runs.ts"
import { tokensOf, usdOf } from "../spend.ts"
import { factsOf, messages, note, type Reading } from "./memory.ts"
import { noteRun, place } from "./runs.ts"
import type * as Wire from "./wire.ts"

type Progress = Omit<OutputSignal, "type" | "id" | "run">

interface InStep {
  readonly run: RunKey | undefined
  /** The signals of any event of the step, with this progress. */
  readonly output: (progress?: Progress) => Array<Signal>
}

export function inStep({ sessionID: id, assistantMessageID }: Wire.OfStep, reading: Reading): InStep {
  const { run, begun, isNew, passive } = place(id, assistantMessageID, reading)
  const missed: Array<Signal> = isNew ? [...begun, owedCall(id, assistantMessageID), { type: "unheard", id }] : []
  return { run, output: (progress) => [...missed, { type: "output", id, run, passive, ...progress }] }
}

export function readStepStart(step: Wire.StepStarted, reading: Reading): Array<Signal> {
  const { sessionID: id, assistantMessageID: messageId, model } = step
  const { run, begun, isNew, passive } = place(id, messageId, reading)
  if (!isNew) return []
  messages.set(reading.shared, messageId, { runKey: run?.key, model: model?.id, rejoins: reading.local.get(REJOINS) })
  if (!passive) note(reading.shared, id, { openStep: messageId })
  return [
    ...begun,
    { type: "describe", id, model: model?.id, effort: effortOf(model?.variant) },
    owedCall(id, messageId),
    { type: "output", id, run, passive, activity: null, dropsDraft: !passive },
    ...(factsOf(reading.shared, id).isFollowed ? [] : [{ type: "unheard", id } as const]),
  ]
}

function plus(tokens: Tokens, other: Tokens | undefined, sign: 1 | -1): Tokens {
  const of = (part: keyof Tokens): number => Math.max(0, (tokens[part] ?? 0) + sign * (other?.[part] ?? 0))
  const [inputTokens, outputTokens] = [of("inputTokens"), of("outputTokens")]
  const cachedInputTokens = Math.min(of("cachedInputTokens"), inputTokens)
  const cacheWriteTokens = Math.min(of("cacheWriteTokens"), inputTokens - cachedInputTokens)
  const reasoningTokens = Math.min(of("reasoningTokens"), outputTokens)
  return {
    inputTokens,
    cachedInputTokens,
    outputTokens,
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  }
}

export function readStepEnd(step: Wire.StepEnded, reading: Reading): Array<Signal> {
  const { shared, local } = reading
  const { sessionID: id, assistantMessageID: messageId } = step
  const { run, output } = inStep(step, reading)
  const message = messages.get(shared, messageId)
  const { counted, openStep, isFollowed = false } = factsOf(shared, id)
  const tokens = tokensOf(step.tokens ?? {})
  const contextTokens = tokens.inputTokens
  if (!message?.isDone) {
    messages.set(shared, messageId, { ...message, isDone: true })
    note(shared, id, { counted: plus(tokens, counted, 1), openStep: openStep === messageId ? undefined : openStep })
    noteRun(reading, id, run, { isCutOff: step.finish === "length" })
  }
  if (contextTokens === 0) return output({ passive: true, retrying: Boolean(step.error) })
  const spansGap = !message?.isDone && (message?.rejoins || "") !== (local.get(REJOINS) || "")
  return [
    ...output({ passive: true, contextTokens }),
    { type: "call", id, run, messageId, tokens, exact: isFollowed, model: message?.model, costUsd: usdOf(step.cost) },
    ...(spansGap ? [{ type: "unheard", id } as const] : []),
  ]
}

/** A session's sum also holds the calls for its title and its compactions, and any steps that were not seen. */
export function readUsage({ sessionID: id, tokens: sum, cost }: Wire.Usage, { shared, local }: Reading): Array<Signal> {
  const { counted, openStep, isKnown, parentId, hasCompacted } = factsOf(shared, id)
  const [tokens, totalUsd] = [tokensOf(sum ?? {}), usdOf(cost)]
  const rest = plus(tokens, counted, -1)
  if (rest.inputTokens === 0) return []
  const dollars: Array<Signal> = totalUsd === undefined ? [] : [{ type: "cost", id, totalUsd }]
  const isExplained = isKnown && !local.get(REJOINS) && (parentId === undefined || hasCompacted)
  // A total is never added to the steps, so those that were missed can still be read back.
  if (!isExplained) return [{ type: "total", id, tokens }, ...dollars, { type: "unheard", id }]
  // The end of that step brings another sum, and may be in this one already.
  if (openStep !== undefined) return dollars
  return [{ type: "call", id, messageId: "besides-steps", tokens: rest, exact: true }, ...dollars]
}

export function readCompaction(id: string, messageId: string | undefined, reading: Reading): Array<Signal> {
  note(reading.shared, id, { hasCompacted: true })
  if (messageId === undefined) return []
  const { run, begun, isNew, passive } = place(id, messageId, reading)
  return isNew ? [...begun, { type: "output", id, run, passive, activity: "Compacting" }] : []
}

type Kind = "text" | "reasoning"

/** Texts and reasoning are numbered apart. */
const itemIdOf = (kind: Kind, part: Wire.OfStep & { readonly ordinal: number }): string =>
  `${part.assistantMessageID}:${kind}:${part.ordinal}`

export function readDelta(kind: Kind, part: typeof Wire.Delta.Type, reading: Reading): Array<Signal> {
  const signals = inStep(part, reading).output()
  if (!reading.wants?.deltas) return signals
  return [...signals, { type: "delta", id: part.sessionID, kind, itemId: itemIdOf(kind, part), text: part.delta }]
}

export function readWritten(kind: Kind, part: typeof Wire.Written.Type, reading: Reading): Array<Signal> {
  const { run, output } = inStep(part, reading)
  const [id, text] = [itemIdOf(kind, part), part.text]
  if (text.trim() === "") return output()
  if (kind === "text") return output({ item: { kind, id, role: "assistant", text } })
  if (!reading.wants?.thoughts) return output()
  return [...output(), { type: "thought", id: part.sessionID, run, item: { kind, id, text } }]
}
