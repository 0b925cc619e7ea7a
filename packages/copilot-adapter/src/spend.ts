// What a thread has spent: call by call where Copilot tells that, and else from the totals at a session's shutdown.

import type { Signal, Tokens } from "@agent-rollcall/core/adapter"
import { note, type Scene, threadOf } from "./memory.ts"
import type * as Wire from "./wire.ts"

/** Their sum. No part is allowed more than its whole. */
function tokensOf(...usages: ReadonlyArray<Wire.Tokens>): Tokens {
  const sum = (name: keyof Wire.Tokens): number => usages.reduce((total, usage) => total + (usage[name] ?? 0), 0)
  const [inputTokens, outputTokens] = [sum("inputTokens"), sum("outputTokens")]
  const cachedInputTokens = Math.min(sum("cacheReadTokens"), inputTokens)
  const cacheWriteTokens = Math.min(sum("cacheWriteTokens"), inputTokens - cachedInputTokens)
  const reasoningTokens = Math.min(sum("reasoningTokens"), outputTokens)
  return {
    inputTokens,
    cachedInputTokens,
    outputTokens,
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  }
}

export function readUsage(usage: Wire.Usage, scene: Scene): Array<Signal> {
  const { id } = scene
  const tokens = tokensOf(usage)
  const { inputTokens } = tokens
  const callId = usage.apiCallId || scene.eventId
  const { firstCall } = threadOf(scene, id)
  if (firstCall === undefined) note(scene, id, { firstCall: { id: callId, inputTokens } })
  // Some gateways give every response the same id.
  const isAnother = firstCall?.id === callId && firstCall.inputTokens !== inputTokens
  const messageId = isAnother ? `${callId}:${inputTokens}` : callId
  return [{ type: "call", id, messageId, tokens, exact: inputTokens > 0, model: usage.model }]
}

/** A message shows that a call was made, so usage is incomplete until that call's figure has come. */
export function callBehind({ apiCallId, outputTokens, model }: Wire.Message, scene: Scene): Array<Signal> {
  if (!apiCallId) return []
  const isAllThereIs = Boolean(outputTokens) && threadOf(scene, scene.id).firstCall === undefined
  const tokens = isAllThereIs ? tokensOf({ outputTokens }) : tokensOf()
  return [{ type: "call", id: scene.id, messageId: apiCallId, tokens, exact: !isAllThereIs, model }]
}

/** For the threads whose calls went unreported, as in the files of 1.0.89. */
export const readTotals = ({ agentMetrics }: Wire.Shutdown, scene: Scene): Array<Signal> =>
  Object.entries(agentMetrics ?? {}).flatMap(([agent, { modelMetrics }]): Array<Signal> => {
    const id = agent === "main" ? scene.rootId : agent
    const { steps: begun, firstCall, isTallied } = threadOf(scene, id)
    const models = Object.entries(modelMetrics)
    if (begun === undefined || (firstCall !== undefined && !isTallied) || models.length === 0) return []
    note(scene, id, { isTallied: true })
    const steps = models.reduce((sum, [, { requests }]) => sum + requests.count, 0)
    const tokens = tokensOf(...models.map(([, { usage }]) => usage))
    const latest = { model: models.length === 1 ? (models[0]?.[0] ?? null) : null, inputTokens: 0 }
    const incompleteReason = steps < begun ? "call_abandoned" : null
    return [{ type: "tally", id, tokens, steps, costUsd: null, incompleteReason, latest }]
  })
