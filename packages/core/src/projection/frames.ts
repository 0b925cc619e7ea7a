// The checks on what comes in: a frame before its adapter reads it, and what the adapter makes of it.

import type { Translation } from "../adapter-contract.ts"
import { messageOf } from "../errors.ts"
import { type Fields, isRecord } from "../json.ts"
import { HINTS } from "../lifecycle/status.ts"
import { DETAIL_FIELDS } from "../lifecycle/thread.ts"
import type { CancelCause, Delta, DiagnosticCode, EndStatus, IncompleteReason, TaskKind, WaitReason } from "../model.ts"
import { quoteSafely } from "../secrets/mask.ts"
import type { Signal } from "../signal.ts"

export const UNREADABLE = Symbol("unreadable")

const decoder = new TextDecoder()
const encoder = new TextEncoder()

const isBytes = (frame: unknown) => frame instanceof Uint8Array || frame instanceof ArrayBuffer

/** A frame that is already parsed has no length. */
export function isLongerThan(bytes: number, frame: unknown): boolean {
  if (typeof frame !== "string") return isBytes(frame) && frame.byteLength > bytes
  return frame.length * 3 > bytes && (frame.length > bytes || encoder.encode(frame).length > bytes)
}

/** Null for a frame that is already parsed. */
export function asText(frame: unknown): string | null {
  if (typeof frame === "string") return frame
  return isBytes(frame) ? decoder.decode(frame) : null
}

type Masker = (text: string) => string

/** The parser's own message is of no use here, since it may quote a piece of a secret. */
function describeLine(text: string, error: unknown, mask: Masker | undefined): string {
  if (!/^\s*(?:\{|\[\s*[{["])/.test(text)) return quoteSafely(text, mask)
  const position = /JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(messageOf(error))?.[1]
  if (position === undefined || Number(position) >= text.length)
    return `its ${text.length} characters are torn or damaged.`
  return `it goes wrong at character ${Number(position) + 1} of ${text.length}.`
}

export function parseFrame(
  text: string,
  report: (code: DiagnosticCode, message: string) => void,
  mask?: Masker,
): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    if (text.trim() !== "")
      report("invalid_json", `This line is not JSON, and is skipped: ${describeLine(text, error, mask)}`)
    return UNREADABLE
  }
}

// ---- Anyone can write an adapter, in plain JavaScript too. What it returns is checked before it reaches the state.
// The check runs on every frame, so it is written by hand and covers only what would corrupt a record.

type Check = (value: unknown) => boolean

const isText = (value: unknown): value is string => typeof value === "string"
const isCount: Check = (value) => typeof value === "number" && Number.isSafeInteger(value) && value >= 0
const isAbsentOr = (check: Check, value: unknown): boolean => value === undefined || value === null || check(value)

function isKeyOf<Key extends string>(table: Record<Key, unknown>): Check {
  const keys = new Set<unknown>(Object.keys(table))
  return (value) => keys.has(value)
}

const isEnd = isKeyOf<EndStatus>({ completed: 1, failed: 1, interrupted: 1, cancelled: 1, unknown: 1 })
const isWaitReason = isKeyOf<WaitReason>({ approval: 1, input: 1, children: 1, background: 1, dependencies: 1 })
const isHint = isKeyOf(HINTS)
const isCancel = isKeyOf<CancelCause>({
  cancel_requested: 1,
  timeout: 1,
  budget_exhausted: 1,
  superseded: 1,
  dependency_failed: 1,
  shutdown: 1,
})
const isGap = isKeyOf<IncompleteReason>({
  still_open: 1,
  not_reported: 1,
  partly_reported: 1,
  call_abandoned: 1,
  end_not_seen: 1,
  inherited_estimated: 1,
})
const isTier: Check = (tier) => isRecord(tier) && isText(tier.provider) && (tier.model === null || isText(tier.model))
const isSign: Check = (sign) => isRecord(sign) && isText(sign.id) && isText(sign.state)
const isBill: Check = (bill) =>
  isRecord(bill) &&
  isText(bill.key) &&
  isText(bill.counter) &&
  Number.isFinite(bill.totalUsd) &&
  (bill.addedUsd === undefined || Number.isFinite(bill.addedUsd))
const isTokens: Check = (tokens) =>
  isRecord(tokens) &&
  isCount(tokens.inputTokens) &&
  isCount(tokens.cachedInputTokens) &&
  isCount(tokens.outputTokens) &&
  (tokens.cacheWriteTokens === undefined || isCount(tokens.cacheWriteTokens)) &&
  (tokens.hourCacheWriteTokens === undefined || isCount(tokens.hourCacheWriteTokens)) &&
  (tokens.reasoningTokens === undefined || isCount(tokens.reasoningTokens))
const isUsd: Check = (usd) => typeof usd === "number" && usd >= 0 && usd < Infinity
const isRequest: Check = (request) => isRecord(request) && isAbsentOr(isText, request.model) && isTokens(request.tokens)
const isStopper: Check = (by) => by === "app" || by === "guard"
const isTreeCost: Check = (cost) => isRecord(cost) && isUsd(cost.usd) && typeof cost.complete === "boolean"
const isLatest: Check = (latest) => isRecord(latest) && isAbsentOr(isText, latest.model) && isCount(latest.inputTokens)
const isTaskKind = isKeyOf<TaskKind>({ shell: 1, monitor: 1, other: 1 })
const isDeltaKind = isKeyOf<Delta["kind"]>({ text: 1, reasoning: 1, tool_result: 1 })
const isThought: Check = (item) =>
  isRecord(item) &&
  (item.kind === "plan"
    ? Array.isArray(item.steps)
    : (item.kind === "reasoning" || item.kind === "text") && isText(item.text))

/** The name of the first field that is missing or wrong. */
type Fault = string | undefined

const OUTCOME = ["result", "draft", "error"]
const COUNTS = ["inputTokens", "cachedInputTokens", "outputTokens"]
const PARTS = ["cacheWriteTokens", "hourCacheWriteTokens", "reasoningTokens"]
const TASK_TEXTS = ["description", "outputFile", "handle"]

const unless = (isSound: boolean, name: string): Fault => (isSound ? undefined : name)
const inTexts = (signal: Fields, names: ReadonlyArray<string>): Fault =>
  names.find((name) => !isAbsentOr(isText, signal[name]))
const inOutcome = (signal: Fields): Fault => unless(isEnd(signal.status), "status") ?? inTexts(signal, OUTCOME)
const inRunKey = (run: unknown): Fault =>
  isRecord(run) ? unless(isText(run.key), "run.key") : unless(run === undefined, "run")
const inItem = (item: unknown): Fault =>
  isRecord(item) ? unless(isText(item.id), "item.id") : unless(item === undefined, "item")

function inTokens(tokens: unknown, name: string): Fault {
  if (isTokens(tokens)) return undefined
  if (!isRecord(tokens)) return name
  const given = [...COUNTS, ...PARTS.filter((part) => tokens[part] !== undefined)]
  return `${name}.${given.find((count) => !isCount(tokens[count]))}`
}

const inLast = (last: unknown): Fault =>
  isRecord(last)
    ? (inTokens(last.tokens, "last.tokens") ?? unless(last.runKey === null || isText(last.runKey), "last.runKey"))
    : unless(last === undefined, "last")

const FIELDS: Record<Signal["type"], (signal: Fields) => Fault> = {
  root: () => undefined,
  register: (signal) => unless(isText(signal.parentId), "parentId") ?? inTexts(signal, DETAIL_FIELDS),
  describe: (signal) => inTexts(signal, DETAIL_FIELDS),
  run: ({ run, rootTurnId, tier }) =>
    unless(run !== undefined, "run") ??
    unless(isAbsentOr(isText, rootTurnId), "rootTurnId") ??
    unless(tier === undefined || isTier(tier), "tier"),
  active: ({ waitingOn }) => unless(isAbsentOr(isWaitReason, waitingOn), "waitingOn"),
  report: (signal) =>
    inOutcome(signal) ??
    unless(isAbsentOr(isCancel, signal.cause), "cause") ??
    unless(isAbsentOr(isStopper, signal.stoppedBy), "stoppedBy"),
  hint: (signal) => unless(isHint(signal.source), "source") ?? inOutcome(signal),
  untold: () => undefined,
  linger: () => undefined,
  expect: () => undefined,
  wake: ({ by }) => unless(by === null || by === "goal" || by === "timer", "by"),
  gap: ({ reason }) => unless(reason === "call_abandoned" || reason === "partly_reported", "reason"),
  wait: ({ requestId, reason, callId }) =>
    unless(isText(requestId), "requestId") ??
    unless(isWaitReason(reason), "reason") ??
    unless(isAbsentOr(isText, callId), "callId"),
  unwait: () => undefined,
  tally: ({ tokens, steps, costUsd, incompleteReason, part, bill, requests, latest, treeCost }) =>
    unless(requests === undefined || (Array.isArray(requests) && requests.every(isRequest)), "requests") ??
    unless(treeCost === undefined || isTreeCost(treeCost), "treeCost") ??
    unless(latest === undefined || isLatest(latest), "latest") ??
    unless(part === undefined || (isRecord(part) && isText(part.key)), "part") ??
    unless(bill === undefined || isBill(bill), "bill") ??
    inTokens(tokens, "tokens") ??
    unless(isCount(steps), "steps") ??
    unless(costUsd === null || Number.isFinite(costUsd), "costUsd") ??
    unless(incompleteReason === null || isGap(incompleteReason), "incompleteReason"),
  output: ({ item, activity, toolCalls, contextTokens }) =>
    inItem(item) ??
    unless(isAbsentOr(isText, activity), "activity") ??
    unless(isAbsentOr(isCount, toolCalls), "toolCalls") ??
    unless(isAbsentOr(isCount, contextTokens), "contextTokens"),
  total: ({ tokens, inherited, last, contextTokens, model }) =>
    unless(isAbsentOr(isText, model), "model") ??
    inTokens(tokens, "tokens") ??
    (inherited === undefined ? undefined : inTokens(inherited, "inherited")) ??
    inLast(last) ??
    unless(isAbsentOr(isCount, contextTokens), "contextTokens"),
  call: ({ tokens, messageId, model, costUsd }) =>
    inTokens(tokens, "tokens") ??
    unless(messageId === null || isText(messageId), "messageId") ??
    unless(isAbsentOr(isText, model), "model") ??
    unless(isAbsentOr(isUsd, costUsd), "costUsd"),
  unsplit: ({ totalTokens }) => unless(isCount(totalTokens), "totalTokens"),
  cost: ({ totalUsd }) => unless(isUsd(totalUsd), "totalUsd"),
  thought: ({ item }) => unless(isThought(item), "item") ?? inItem(item),
  delta: ({ kind, itemId, text }) =>
    unless(isDeltaKind(kind), "kind") ?? unless(isText(itemId), "itemId") ?? unless(isText(text), "text"),
  unheard: () => undefined,
  task: (signal) =>
    unless(isText(signal.taskId), "taskId") ??
    unless(signal.status === "running" || isEnd(signal.status), "status") ??
    unless(signal.source === undefined || (isHint(signal.source) && signal.source !== "reported"), "source") ??
    unless(signal.kind === undefined || isTaskKind(signal.kind), "kind") ??
    inTexts(signal, TASK_TEXTS),
}
const CHECKS = new Map<unknown, (signal: Fields) => Fault>(Object.entries(FIELDS))

const LONGEST_QUOTED_TYPE = 60

function unknownType(signal: unknown): TypeError {
  const type = isRecord(signal) ? signal.type : undefined
  if (!isText(type)) return new TypeError("it returned a signal whose type is missing or not text.")
  // A part of a secret would not be recognised as one.
  if (type.length > LONGEST_QUOTED_TYPE) return new TypeError("it returned a signal of an unknown, long type.")
  return new TypeError(`it returned a signal of the unknown type ${JSON.stringify(type)}.`)
}

/** The one signal of a streamed delta, which most frames are. It is checked without the table. */
function isSoundProgress({ type, id, run, item, activity, toolCalls, contextTokens }: Fields): boolean {
  const isBare = item === undefined && activity === undefined && toolCalls === undefined && contextTokens === undefined
  return type === "output" && isBare && isText(id) && inRunKey(run) === undefined
}

/** As `wellFormed`, for what a shortcut gives. */
export function wellSkimmed(translation: Translation): Translation {
  const given: unknown = translation
  const isOfThread = isRecord(given) && isText(given.threadId) && given.spawns === undefined
  const signal: unknown = isOfThread && Array.isArray(given.signals) && given.signals.length === 1 && given.signals[0]
  return isRecord(signal) && isSoundProgress(signal) ? translation : wellFormed(translation)
}

/** Gives the translation back, or throws. */
export function wellFormed(translation: Translation): Translation {
  const given: unknown = translation
  if (!isRecord(given) || !Array.isArray(given.signals) || !(given.threadId === null || isText(given.threadId))) {
    throw new TypeError("it did not return a threadId and a list of signals.")
  }
  if (given.spawns !== undefined && !(Array.isArray(given.spawns) && given.spawns.every(isSign))) {
    throw new TypeError("its spawns are not a list of signs, each with an id and a state.")
  }
  for (const signal of given.signals) {
    if (!isRecord(signal)) throw unknownType(signal)
    const inFields = CHECKS.get(signal.type)
    if (inFields === undefined) throw unknownType(signal)
    const fault = unless(isText(signal.id), "id") ?? inRunKey(signal.run) ?? inFields(signal)
    if (fault !== undefined)
      throw new TypeError(`it returned a ${signal.type} signal whose ${fault} is missing or wrong.`)
  }
  return translation
}
