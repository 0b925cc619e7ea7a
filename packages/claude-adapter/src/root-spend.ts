// The root's own spend. Its messages give their input at once, but only a turn's `result` gives the output.

import type { Signal, Tokens } from "@agent-rollcall/core/adapter"
import { addTokens, maxTokens, noTokens } from "@agent-rollcall/core/internal"
import type { Identities } from "./identities.ts"

type Tally = Extract<Signal, { type: "tally" }>

interface Books {
  /** Of the turns that have ended. */
  readonly closed: Tokens
  /** Of the present turn's messages. */
  readonly open: Tokens
  readonly steps: number
  readonly costUsd: number | null
  readonly gap: Tally["incompleteReason"]
}

const BLANK: Books = { closed: noTokens, open: noTokens, steps: 0, costUsd: null, gap: null }

/** Enters a line once, however often it comes. */
function enter(ids: Identities, key: string, change: (books: Books) => Books): Array<Signal> {
  const id = ids.root
  if (!ids.addRecent("booked", id, key)) return []
  const saved = ids.get("books", id)
  const books = change(saved === undefined ? BLANK : JSON.parse(saved))
  ids.set("books", id, JSON.stringify(books))
  const { closed, open, steps, costUsd, gap } = books
  const incompleteReason = gap ?? (open.inputTokens > 0 ? "partly_reported" : null)
  return [{ type: "tally", id, tokens: addTokens(closed, open), steps, costUsd, incompleteReason }]
}

export const bookMessage = (ids: Identities, messageId: string, tokens: Tokens): Array<Signal> =>
  enter(ids, messageId, (books) => ({ ...books, open: addTokens(books.open, tokens), steps: books.steps + 1 }))

interface TurnSpend {
  /** The main thread's, in this turn. */
  readonly tokens: Tokens | undefined
  /** Since the process began, with the children's. */
  readonly costUsd: number | undefined
  readonly isCompleted: boolean
}

export const bookTurn = (ids: Identities, key: string, { tokens, costUsd, isCompleted }: TurnSpend): Array<Signal> =>
  enter(ids, key, ({ closed, open, steps, costUsd: billed, gap }) => {
    const isShort = tokens === undefined || tokens.inputTokens < open.inputTokens
    return {
      closed: addTokens(closed, maxTokens(open, tokens ?? noTokens)),
      open: noTokens,
      steps,
      costUsd: costUsd === undefined ? billed : Math.max(costUsd, billed ?? 0),
      gap: gap ?? (!isCompleted ? "call_abandoned" : isShort ? "partly_reported" : null),
    }
  })

export function hasSpent(ids: Identities): boolean {
  const { closed, open }: Books = JSON.parse(ids.get("books", ids.root) ?? JSON.stringify(BLANK))
  return closed.inputTokens + open.inputTokens > 0
}
