// Turns the running totals of a thread and of its native descendants into what a child commits.

import { isOpen, type Subagent, type Tokens, type Turn } from "@agent-rollcall/core"
import { subtractTokens } from "@agent-rollcall/core/internal"
import type { Spend, WorkContext } from "./api.ts"

interface Reading {
  readonly usage: Tokens
  readonly steps: number
}

const UNREAD: Reading = { usage: { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }, steps: 0 }
const NOTHING: Spend = { ...UNREAD.usage, steps: 0 }

export class RunnerMeter {
  readonly #context: WorkContext
  readonly #reportsUsd: boolean
  /** The children of an earlier tier, which are paid for. */
  readonly #earlier: ReadonlySet<string>
  readonly #descendants = new Map<string, Reading>()
  #own = UNREAD
  #usd = 0

  constructor(context: WorkContext, reportsUsd: boolean) {
    this.#context = context
    this.#reportsUsd = reportsUsd
    this.#earlier = new Set(context.rollcall.children(context.id).map(({ id }) => id))
  }

  /** As they are now. */
  descendants(): Array<Subagent> {
    return [...this.#descendants.keys()].flatMap((id) => this.#context.rollcall.get(id) ?? [])
  }

  hasOpenDescendants(): boolean {
    return this.descendants().some(({ status }) => isOpen(status))
  }

  readTurn(turn: Turn): void {
    const [reading, spent] = advance(this.#own, turn)
    this.#own = reading
    const usd = this.#reportsUsd ? Math.max(0, (turn.treeCostUsd ?? 0) - this.#usd) : 0
    this.#usd += usd
    // One bill covers the whole tree, so with children nobody knows the thread's own part of it.
    const isOwnBill = usd > 0 && this.#descendants.size === 0
    if (isOwnBill) this.#context.commit({ ...(spent ?? NOTHING), usd })
    else if (usd > 0) {
      this.#context.commit({ ...(spent ?? NOTHING), usd: null })
      this.#context.charge({ ...NOTHING, usd })
    } else if (spent !== null) this.#context.commit(this.#unpriced(spent))
  }

  /** Says what is missing from the figures, given the thread's last turn. */
  close(turn: Turn | undefined): void {
    if (turn?.usage.complete !== true) {
      this.#context.markIncomplete(turn?.status === "completed" ? "partly_reported" : "call_abandoned")
    } else if (this.#reportsUsd && turn.treeCostUsd === null) this.#context.commit({ ...NOTHING, usd: null })
  }

  /** Returns whether it is one of this thread's. */
  readSubagent(subagent: Subagent, formerId: string | undefined): boolean {
    const { id, parentId, origin, model } = subagent
    const former = formerId === undefined ? undefined : this.#descendants.get(formerId)
    if (formerId !== undefined && former !== undefined) {
      this.#descendants.delete(formerId)
      this.#descendants.set(id, former)
    }
    const isUnder = parentId === this.#context.id ? !this.#earlier.has(id) : this.#descendants.has(parentId ?? "")
    if (origin !== "provider" || !isUnder) return false
    const [reading, spent] = advance(this.#descendants.get(id) ?? UNREAD, subagent)
    this.#descendants.set(id, reading)
    if (spent !== null)
      this.#context.charge({ ...spent, model: model ?? undefined, usd: this.#reportsUsd ? null : undefined })
    return true
  }

  /** A price on top of the provider's bill would count a call twice. */
  #unpriced(spent: Spend): Spend {
    return this.#reportsUsd ? { ...spent, usd: 0 } : spent
  }
}

/** The higher reading, and what it adds. An older one adds nothing. */
function advance(before: Reading, now: Reading): [Reading, Spend | null] {
  const added = subtractTokens(now.usage, before.usage)
  const steps = Math.max(0, now.steps - before.steps)
  if (added.inputTokens + added.outputTokens + steps === 0) return [before, null]
  return [now, { ...added, steps }]
}
