// A thread as the record that users see.

import { isCut } from "../limits.ts"
import type { Subagent, TextField, Usage } from "../model.ts"
import { reportedUsdOf } from "./cost.ts"
import { estimatedUsdOf, unpricedModelsOf } from "./estimate.ts"
import { earlierRunsOf, runStartOf } from "./runs.ts"
import { usageOf } from "./spend.ts"
import { asBegun, resultOf, statusOf, stopperOf, waitingOn } from "./status.ts"
import { noFacts, type Thread, threadWith } from "./thread.ts"

/** The part of a record that its thread does not hold. */
export type Identity = Pick<Subagent, "id" | "parentId" | "rootId" | "provider" | "origin" | "can" | "lastActivityAt">

export const TEXT_FIELDS: ReadonlyArray<TextField> = [
  "name",
  "nickname",
  "role",
  "model",
  "prompt",
  "activity",
  "result",
  "error",
]
/** The values of `TEXT_FIELDS`. To read each by its name is several times as fast as by a variable. */
const textsOf = ({ name, nickname, role, model, prompt, activity, result, error }: Subagent) => [
  name,
  nickname,
  role,
  model,
  prompt,
  activity,
  result,
  error,
]
const nothingCut: ReadonlyArray<TextField> = Object.freeze([])

/** What users see of a thread. It is `before` itself, if that still says the same but for the time of last activity. */
export function recordOf(identity: Identity, thread: Thread, before?: Subagent): Subagent {
  const { life, work, details, spend, facts = noFacts } = thread
  const { end } = life
  const usage = usageOf(spend, life)
  const record = {
    id: identity.id,
    parentId: identity.parentId,
    rootId: identity.rootId,
    provider: thread.tier?.provider ?? identity.provider,
    origin: identity.origin,
    status: statusOf(thread),
    waitingOn: waitingOn(thread),
    cause: end?.cause ?? null,
    inferred: life.phase === "inferred",
    run: life.run,
    name: details.name ?? details.nickname,
    nickname: details.nickname,
    role: details.role,
    model: thread.tier === undefined ? details.model : thread.tier.model,
    prompt: details.prompt,
    spawnCallId: details.spawnCallId,
    rootTurnId: life.rootTurnId,
    activity: work.activity,
    result: end === null ? null : resultOf(life, end.status),
    error: end === null ? null : life.error,
    usage: before !== undefined && sameUsage(before.usage, usage) ? before.usage : Object.freeze(usage),
    costUsd: spend.tally?.costUsd ?? reportedUsdOf(thread),
    contextTokens: thread.contextTokens,
    steps: spend.tally?.steps ?? spend.steps,
    toolCalls: Math.max(work.callsSeen, work.callsReported),
    startedAt: life.startedAt,
    endedAt: life.endedAt,
    truncated: nothingCut,
    runStartedAt: runStartOf(thread),
    lastActivityAt: identity.lastActivityAt,
    earlierRuns: earlierRunsOf(thread),
    can: identity.can,
    stoppedBy: stopperOf(thread),
    estimatedCostUsd: estimatedUsdOf(thread),
    unpricedModels: unpricedModelsOf(thread),
    effort: facts.effort,
    cwd: facts.cwd,
    summary: facts.summary,
    phase: facts.phase,
    outputFile: facts.outputFile,
    contextWindow: facts.contextWindow,
    appData: thread.extras?.appData ?? null,
  } satisfies Subagent
  if (before !== undefined && sameRecord(before, record)) return before
  if (textsOf(record).some(isCut)) record.truncated = Object.freeze(TEXT_FIELDS.filter((field) => isCut(record[field])))
  return Object.freeze(record)
}

/** The record that announces a run whose end is already known. */
export const openingRecordOf = (identity: Identity, thread: Thread): Subagent =>
  recordOf(identity, threadWith(thread, { life: asBegun(thread.life) }))

const sameUsage = (a: Usage, b: Usage): boolean =>
  a.inputTokens === b.inputTokens &&
  a.cachedInputTokens === b.cachedInputTokens &&
  a.outputTokens === b.outputTokens &&
  a.cacheWriteTokens === b.cacheWriteTokens &&
  a.hourCacheWriteTokens === b.hourCacheWriteTokens &&
  a.reasoningTokens === b.reasoningTokens &&
  a.unsplitTokens === b.unsplitTokens &&
  a.incompleteReason === b.incompleteReason

/** Ids never change, and `truncated` follows from the text. */
const sameRecord = (a: Subagent, b: Subagent): boolean =>
  a.status === b.status &&
  a.waitingOn === b.waitingOn &&
  a.cause === b.cause &&
  a.run === b.run &&
  a.spawnCallId === b.spawnCallId &&
  a.rootTurnId === b.rootTurnId &&
  a.contextTokens === b.contextTokens &&
  a.provider === b.provider &&
  a.costUsd === b.costUsd &&
  a.steps === b.steps &&
  a.toolCalls === b.toolCalls &&
  a.startedAt === b.startedAt &&
  a.endedAt === b.endedAt &&
  a.usage === b.usage &&
  a.activity === b.activity &&
  a.name === b.name &&
  a.nickname === b.nickname &&
  a.role === b.role &&
  a.model === b.model &&
  a.prompt === b.prompt &&
  a.result === b.result &&
  a.error === b.error &&
  a.runStartedAt === b.runStartedAt &&
  (a.earlierRuns === b.earlierRuns || JSON.stringify(a.earlierRuns) === JSON.stringify(b.earlierRuns)) &&
  a.can === b.can &&
  a.stoppedBy === b.stoppedBy &&
  a.estimatedCostUsd === b.estimatedCostUsd &&
  (a.unpricedModels === b.unpricedModels || a.unpricedModels.join() === b.unpricedModels.join()) &&
  a.effort === b.effort &&
  a.cwd === b.cwd &&
  a.summary === b.summary &&
  a.phase === b.phase &&
  a.outputFile === b.outputFile &&
  a.contextWindow === b.contextWindow &&
  a.appData === b.appData

/** Gives a record that was stored in format version 1 the fields that it lacks. */
export function withNewFields(record: Subagent): Subagent {
  const given: Partial<Subagent> = record
  if (given.can !== undefined) return record
  return { ...record, ...BLANK_PANEL, runStartedAt: record.run === 1 ? record.startedAt : null }
}

/** The fields that a panel shows, for a child of which none of that is known. */
export const BLANK_PANEL = {
  runStartedAt: null,
  lastActivityAt: null,
  earlierRuns: [],
  can: { stop: false, send: false },
  stoppedBy: null,
  estimatedCostUsd: null,
  unpricedModels: [],
  effort: null,
  cwd: null,
  summary: null,
  phase: null,
  outputFile: null,
  contextWindow: null,
  appData: null,
} satisfies Partial<Subagent>
