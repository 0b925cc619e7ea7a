// Anyone can write an adapter, in plain JavaScript too. What it returns is checked before it reaches the state.
// The check runs on every frame, so it is written by hand and covers only what would corrupt a record.

import { isRecord } from "../json.ts"
import { HINTS } from "../lifecycle/rules.ts"
import type { EndStatus, WaitReason } from "../model.ts"
import type { Signal } from "../signal.ts"
import type { Translation } from "../translation.ts"

type Check = (value: unknown) => boolean

const isText = (value: unknown): value is string => typeof value === "string"
const isCount: Check = (value) => typeof value === "number" && Number.isSafeInteger(value) && value >= 0
const isAbsentOr = (check: Check, value: unknown): boolean => value === undefined || value === null || check(value)
const isKeyOf =
  <Key extends string>(table: Record<Key, unknown>) =>
  (value: unknown): value is Key =>
    isText(value) && Object.hasOwn(table, value)

const isEnd = isKeyOf<EndStatus>({ completed: 1, failed: 1, interrupted: 1, cancelled: 1, unknown: 1 })
const isReason = isKeyOf<WaitReason>({ approval: 1, input: 1, children: 1, background: 1, dependencies: 1 })
const isHint = isKeyOf(HINTS)
const isRun: Check = (run) => isRecord(run) && isText(run.key)
const isItem: Check = (item) => isRecord(item) && isText(item.id)
const isTokens: Check = (tokens) =>
  isRecord(tokens) && isCount(tokens.inputTokens) && isCount(tokens.cachedInputTokens) && isCount(tokens.outputTokens)

type Fields = Readonly<Record<string, unknown>>

const hasTexts = (signal: Fields, names: ReadonlyArray<string>): boolean =>
  names.every((name) => isAbsentOr(isText, signal[name]))
const hasDetails = (signal: Fields): boolean =>
  hasTexts(signal, ["name", "nickname", "role", "model", "prompt", "spawnCallId"])
const hasOutcome = (signal: Fields): boolean => isEnd(signal.status) && hasTexts(signal, ["result", "draft", "error"])

const FIELDS: Record<Signal["type"], (signal: Fields) => boolean> = {
  root: () => true,
  register: (signal) => isText(signal.parentId) && hasDetails(signal),
  describe: hasDetails,
  run: ({ run, rootTurnId }) => run !== undefined && isAbsentOr(isText, rootTurnId),
  active: ({ waitingOn }) => isAbsentOr(isReason, waitingOn),
  report: hasOutcome,
  hint: (signal) => isHint(signal.source) && hasOutcome(signal),
  linger: () => true,
  expect: () => true,
  wait: ({ requestId, reason, callId }) => isText(requestId) && isReason(reason) && isAbsentOr(isText, callId),
  unwait: () => true,
  output: ({ item, activity, toolCalls, contextTokens }) =>
    (item === undefined || isItem(item)) &&
    isAbsentOr(isText, activity) &&
    isAbsentOr(isCount, toolCalls) &&
    isAbsentOr(isCount, contextTokens),
  total: ({ tokens, inherited, contextTokens }) =>
    isTokens(tokens) && (inherited === undefined || isTokens(inherited)) && isAbsentOr(isCount, contextTokens),
  call: ({ tokens, messageId }) => isTokens(tokens) && (messageId === null || isText(messageId)),
}
const isType = isKeyOf(FIELDS)

/** Gives the translation back, or throws. */
export function wellFormed(translation: Translation): Translation {
  const given: unknown = translation
  if (!isRecord(given) || !Array.isArray(given.signals) || !(given.threadId === null || isText(given.threadId))) {
    throw new TypeError("it did not return a threadId and a list of signals.")
  }
  for (const signal of given.signals) {
    if (!isRecord(signal) || !isType(signal.type)) throw new TypeError("it returned a signal of no known type.")
    if (!isText(signal.id) || !(signal.run === undefined || isRun(signal.run)) || !FIELDS[signal.type](signal)) {
      throw new TypeError(`it returned a ${signal.type} signal with a missing or wrong field.`)
    }
  }
  return translation
}
