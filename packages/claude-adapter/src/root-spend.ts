// The root's own spend. Its messages give their input at once, but only a turn's `result` gives the output.

import { type Fields, fieldsOf, type Signal, type TallySignal, textOf, type Tokens } from "@agent-rollcall/core/adapter"
import { addTokens, maxTokens, noTokens } from "@agent-rollcall/core/internal"
import type { Identities } from "./identities.ts"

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
  readonly gap: Gap | null
}

const BLANK: Books = { closed: noTokens, open: noTokens, steps: 0, gap: null }

function booksIn(ids: Identities): Books {
  const saved = ids.get("books", ids.root)
  return saved === undefined ? { ...BLANK, follows: ids.get("resumed", ids.root) !== undefined } : JSON.parse(saved)
}

/** Enters a line once, however often it comes. */
function enter(
  ids: Identities,
  key: string,
  change: (books: Books) => Partial<Books>,
  bill?: TallySignal["bill"],
): Array<Signal> {
  const id = ids.root
  if (!ids.addRecent("booked", id, key)) return []
  const before = booksIn(ids)
  const books = { ...before, ...change(before), part: before.part ?? key }
  ids.set("books", id, JSON.stringify(books))
  const { closed, open, told = noTokens, owedResults, steps, gap, follows } = books
  const incompleteReason = gap ?? (owedResults || open.inputTokens > 0 ? "partly_reported" : null)
  const tokens = addTokens(closed, maxTokens(open, told))
  return [
    { type: "tally", id, tokens, steps, costUsd: null, incompleteReason, part: { key: books.part, follows }, bill },
  ]
}

export const bookTurnStart = (ids: Identities, key: string): Array<Signal> =>
  enter(ids, key, ({ owedResults = 0 }) => ({ owedResults: owedResults + 1 }))

export const bookMessage = (
  ids: Identities,
  messageId: string,
  tokens: Tokens,
  model: string | undefined,
): Array<Signal> =>
  enter(ids, messageId, ({ open, steps }) => ({ open: addTokens(open, tokens), steps: steps + 1, model }))

/** The root spent something that no result will show. */
export const bookGap = (ids: Identities, gap: Gap): Array<Signal> =>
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
      owedResults > 0 ? { told } : { closed: addTokens(closed, maxTokens(open, told)), open: noTokens, told: noTokens }
    return { ...sums, owedResults, gap: gap ?? (isCutShort ? "call_abandoned" : isShort ? "partly_reported" : null) }
  }
  return enter(ids, key, change, bill)
}
