// What the frames tell of spend, and the signs that more was spent than they show.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type Signal,
  type TallySignal,
  textOf,
  type Tokens,
} from "@agent-rollcall/core/adapter"
import { addTokens, jsonEntries, maxTokens, noTokens } from "@agent-rollcall/core/internal"
import type { Context, Identities } from "./identities.ts"

// A usage that lacks its input or its output is of a format that Rollcall does not know. The rest of its frame is read,
// and what it does have is a lower bound. Cache counts are often left out.

const REQUIRED = ["input_tokens", "output_tokens"]

/** What to warn of, if this usage lacks a count. */
function missingCounts(usage: unknown): string | undefined {
  if (!isRecord(usage)) return undefined
  if (typeof usage.input_tokens === "number" && typeof usage.output_tokens === "number") return undefined
  const missing = REQUIRED.filter((name) => usage[name] === undefined || usage[name] === null)
  return missing.length === 0 ? undefined : `A usage has no ${missing.join(" or ")}, so its figure is a lower bound.`
}

/** The same for the thread's own spend in a frame or a row. No model wrote a synthetic message. */
export function missingOwnCounts({ type, message, usage }: Fields): string | undefined {
  if (type === "result") return missingCounts(usage)
  const reply = fieldsOf(message)
  return type === "assistant" && reply.model !== "<synthetic>" ? missingCounts(reply.usage) : undefined
}

/** The same for the result of a call that ran a child. */
export function missingChildCounts(result: unknown): string | undefined {
  const { agentId, usage } = fieldsOf(result)
  return agentId === undefined ? undefined : missingCounts(usage)
}

// The root's own spend. Its messages give their input at once, but only a turn's `result` gives the output.

type Gap = NonNullable<TallySignal["incompleteReason"]>

interface Books {
  /** The first line in them. The core adds them to those that a store has from an earlier host. */
  readonly part?: string
  /** The conversation began before them. */
  readonly follows?: boolean
  /** Of the turns that have ended. */
  readonly closed: Tokens
  /** Of the messages since. */
  readonly open: Tokens
  /** Of the results since. Claude may hold a result back until a later turn has run, and a killed turn has none. */
  readonly told?: Tokens
  readonly owedResults?: number
  readonly steps: number
  readonly model?: string | undefined
  /** The input of a request since the last result, which prices the output in the next. Zero if their rates may differ. */
  readonly size?: number | undefined
  readonly gap: Gap | null
}

const BLANK: Books = { closed: noTokens, open: noTokens, steps: 0, gap: null }

const savedBooks = jsonEntries<Books>("books:")

const booksIn = (ids: Identities): Books =>
  ids.getOfRoot(savedBooks) ?? { ...BLANK, follows: ids.get("resumed", ids.root) !== undefined }

/** Enters a line once, however often it comes. */
function enter(
  ids: Identities,
  key: string,
  change: (books: Books) => Partial<Books>,
  { bill, latest }: Pick<TallySignal, "bill" | "latest"> = {},
): Array<Signal> {
  const id = ids.root
  if (!ids.addRecent("booked", id, key)) return []
  const before = booksIn(ids)
  const books = Object.assign({}, before, change(before), { part: before.part ?? key })
  ids.setOfRoot(savedBooks, books)
  const { closed, open, told = noTokens, owedResults, steps, gap, follows } = books
  const incompleteReason = gap ?? (owedResults || open.inputTokens > 0 ? "partly_reported" : null)
  const tokens = addTokens(closed, maxTokens(open, told))
  const part = { key: books.part, follows }
  latest ??= { model: books.model ?? null, inputTokens: before.size ?? 0 }
  return [{ type: "tally", id, tokens, steps, costUsd: null, incompleteReason, part, bill, latest }]
}

export const bookTurnStart = (ids: Identities, key: string): Array<Signal> =>
  enter(ids, key, ({ owedResults = 0 }) => ({ owedResults: owedResults + 1 }))

/** Some of Claude's models cost more past one of these sizes. */
const LONG_REQUESTS = [100_000, 200_000]
const rateOf = (inputTokens: number): number => LONG_REQUESTS.findLastIndex((size) => inputTokens > size)

export function bookMessage(
  ids: Identities,
  messageId: string,
  tokens: Tokens,
  model: string | undefined,
): Array<Signal> {
  const { inputTokens } = tokens
  const change = ({ open, steps, size = inputTokens }: Books): Partial<Books> => ({
    open: addTokens(open, tokens),
    steps: steps + 1,
    model,
    size: rateOf(size) === rateOf(inputTokens) ? size : 0,
  })
  return enter(ids, messageId, change, { latest: { model: model ?? null, inputTokens } })
}

/** The root spent something that no result will show. */
const bookGap = (ids: Identities, gap: Gap): Array<Signal> =>
  booksIn(ids).gap === null ? enter(ids, `${gap}:${ids.get("turn", ids.root)}`, () => ({ gap })) : []

export const isResultOwed = (ids: Identities): boolean => Boolean(booksIn(ids).owedResults)

export function hasSpent(ids: Identities): boolean {
  const { closed, open } = booksIn(ids)
  return closed.inputTokens + open.inputTokens > 0
}

interface TurnSpend {
  /** The main thread's, in this turn. */
  readonly tokens: Tokens | undefined
  /** By model: everybody's since the last result. */
  readonly byModel: Fields
  readonly bill: TallySignal["bill"]
  readonly isCutShort: boolean
  /** Its start was entered. */
  readonly wasBooked: boolean
}

export function inputOf(modelUsage: unknown): number {
  const { inputTokens, cacheReadInputTokens, cacheCreationInputTokens } = fieldsOf(modelUsage)
  return [inputTokens, cacheReadInputTokens, cacheCreationInputTokens]
    .filter(Number.isSafeInteger)
    .map(Number)
    .reduce((a, b) => a + b, 0)
}

export function bookTurn(ids: Identities, key: string, turn: TurnSpend): Array<Signal> {
  const { tokens, byModel, bill, isCutShort, wasBooked } = turn
  function change({ closed, open, told: before = noTokens, owedResults: owed = 0, model, gap }: Books): Partial<Books> {
    const told = addTokens(before, tokens ?? noTokens)
    const owedResults = Math.max(0, owed - Number(wasBooked))
    // With no child to have spent it, more on the root's model than its turn had is a call that no line showed.
    const hasHiddenCall =
      ids.get("hasChildren", ids.root) === undefined && inputOf(byModel[textOf(model) ?? ""]) > told.inputTokens
    const isShort = tokens === undefined || hasHiddenCall || (owedResults === 0 && told.inputTokens < open.inputTokens)
    const sums =
      owedResults > 0
        ? { told }
        : { closed: addTokens(closed, maxTokens(open, told)), open: noTokens, told: noTokens, size: undefined }
    return { ...sums, owedResults, gap: gap ?? (isCutShort ? "call_abandoned" : isShort ? "partly_reported" : null) }
  }
  return enter(ids, key, change, { bill })
}

// The signs of a model call that a thread's figures leave out, or only estimate.

/** These tools ask a model themselves. */
export const MODEL_TOOLS = new Set<unknown>(["WebSearch", "WebFetch"])
const ABANDONING = new Set<unknown>(["api_retry", "model_refusal_fallback"])

const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

/** A step of the server's own, such as a compaction or an advisor, is not in the sums beside it. */
export const hasSideStep = (usage: unknown): boolean =>
  listOf(fieldsOf(usage).iterations).some((step) => (fieldsOf(step).type ?? "message") !== "message")

function gapIn(frame: Fields): "call_abandoned" | "partly_reported" | undefined {
  const { type, subtype } = frame
  if (type === "system") {
    if (ABANDONING.has(subtype)) return "call_abandoned"
    // A compaction that fails has no boundary.
    const isCompaction = subtype === "compact_boundary" || (subtype === "status" && frame.status === "compacting")
    return isCompaction ? "partly_reported" : undefined
  }
  if (type === "tool_progress") return frame.subagent_retry ? "call_abandoned" : undefined
  if (type === "result") return hasSideStep(frame.usage) ? "partly_reported" : undefined
  if (type !== "assistant") return undefined
  if (frame.aborted === true || listOf(frame.supersedes).length > 0) return "call_abandoned"
  const { content, usage } = fieldsOf(frame.message)
  return hasSideStep(usage) || listOf(content).some((block) => MODEL_TOOLS.has(fieldsOf(block).name))
    ? "partly_reported"
    : undefined
}

/** A child's gap outlasts the figure that its file gives later. */
export function readUnseenSpend(frame: Fields, { ids, threadId: id }: Context): Array<Signal> {
  const reason = gapIn(frame) ?? (missingOwnCounts(frame) === undefined ? undefined : "partly_reported")
  if (reason === undefined) return []
  return id === ids.root ? bookGap(ids, reason) : [{ type: "gap", id, reason }]
}
