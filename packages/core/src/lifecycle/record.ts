// A thread as the record that users see.

import { isCut } from "../limits.ts"
import type { Subagent, TextField, Usage } from "../model.ts"
import { usageOf } from "./spend.ts"
import { asBegun, statusOf, waitingOn } from "./status.ts"
import { type Thread, threadWith } from "./thread.ts"

export type Identity = Pick<Subagent, "id" | "parentId" | "rootId" | "provider" | "origin">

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

/** What users see of a thread. It is `before` itself, if that still says the same. */
export function recordOf(identity: Identity, thread: Thread, before?: Subagent): Subagent {
  const { life, work, details, spend } = thread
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
    result: end === null ? null : (life.result ?? (end.status === "completed" ? life.draft : null)),
    error: end === null ? null : life.error,
    usage: before !== undefined && sameUsage(before.usage, usage) ? before.usage : Object.freeze(usage),
    costUsd: spend.tally?.costUsd ?? null,
    contextTokens: thread.contextTokens,
    steps: spend.tally?.steps ?? spend.steps,
    toolCalls: Math.max(work.callsSeen, work.callsReported),
    startedAt: life.startedAt,
    endedAt: life.endedAt,
    truncated: nothingCut,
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
  a.error === b.error
