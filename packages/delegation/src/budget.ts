// The budget ledger. An open account claims its whole limit from its parent; a closed one, only what was spent.
// Where an account has no limit, it draws on the nearest one above it, together with its siblings.

import type { Budget } from "./api.ts"

const UNITS = ["tokens", "steps", "usd"] as const
export type Unit = (typeof UNITS)[number]

// Dollars are kept as whole billionths, so that the books add up exactly.
const SCALE: Record<Unit, number> = { tokens: 1, steps: 1, usd: 1e9 }
export const toWhole = (unit: Unit, amount: number): number => Math.round(amount * SCALE[unit])
export const fromWhole = (unit: Unit, whole: number): number => whole / SCALE[unit]

class Column {
  limit: number | undefined
  reserve = 0
  own = 0
  /** The claims of the accounts under it. */
  given = 0
  readonly parent: Column | undefined

  constructor(parent: Column | undefined) {
    this.parent = parent
  }

  get claim(): number {
    return Math.max(this.limit ?? 0, this.own + this.given)
  }

  get left(): number {
    return this.limit === undefined ? givable(this.parent) : this.limit - this.own - this.given
  }

  change(edit: () => void): void {
    const before = this.claim
    edit()
    let growth = this.claim - before
    for (let above = this.parent; above !== undefined && growth !== 0; above = above.parent) {
      const claim = above.claim
      above.given += growth
      growth = above.claim - claim
    }
  }
}

function givable(from: Column | undefined): number {
  for (let column = from; column !== undefined; column = column.parent) {
    if (column.limit !== undefined) return column.limit - column.given - Math.max(column.own, column.reserve)
  }
  return Infinity
}

export class Account {
  readonly #columns: Record<Unit, Column>
  #closedUnits: ReadonlyArray<Unit> = []

  constructor(parent?: Account) {
    const column = (unit: Unit) => new Column(parent === undefined ? undefined : parent.#columns[unit])
    this.#columns = { tokens: column("tokens"), steps: column("steps"), usd: column("usd") }
  }

  setLimit(budget: Budget, reserve: Budget = {}): void {
    for (const unit of UNITS) {
      const column = this.#columns[unit]
      const limit = budget[unit]
      column.reserve = toWhole(unit, reserve[unit] ?? 0)
      column.change(() => (column.limit = limit === undefined ? undefined : toWhole(unit, limit)))
    }
  }

  /** Takes the whole budget from the parent, or nothing. Returns why not. */
  carve(budget: Budget = {}, reserve?: Budget): string | undefined {
    for (const unit of UNITS) {
      const { parent, claim } = this.#columns[unit]
      const asked = budget[unit]
      const there = Math.max(0, givable(parent) + claim)
      if (asked !== undefined && toWhole(unit, asked) > there) {
        return `It asked for a budget of ${asked} ${unit}, and its parent can give ${fromWhole(unit, there)}.`
      }
    }
    this.setLimit(budget, reserve)
    return undefined
  }

  /** `whole` is negative to undo a hold. */
  spend(unit: Unit, whole: number): void {
    const column = this.#columns[unit]
    column.change(() => (column.own += whole))
  }

  /** What was not spent goes back. */
  close(): void {
    this.#closedUnits = UNITS.filter((unit) => this.isLimited(unit))
    this.setLimit({})
  }

  isLimited(unit: Unit): boolean {
    return this.#columns[unit].left !== Infinity
  }

  /** A unit of which nothing is left for another call. */
  exhausted(): Unit | undefined {
    return UNITS.find((unit) => this.#columns[unit].left <= 0)
  }

  overdrawn(): Unit | undefined {
    return UNITS.find((unit) => this.#columns[unit].left < 0)
  }

  remaining(): Budget {
    const remaining: { [unit in Unit]?: number } = {}
    for (const unit of UNITS) {
      if (this.#closedUnits.includes(unit)) remaining[unit] = 0
      else if (this.isLimited(unit)) remaining[unit] = fromWhole(unit, Math.max(0, this.#columns[unit].left))
    }
    return remaining
  }
}

export const isAmount = (value: unknown): boolean => typeof value === "number" && Number.isFinite(value) && value >= 0
export const isCount = (value: unknown): boolean => isAmount(value) && Number.isSafeInteger(value)

/** What is wrong with a budget and its reserve, if anything. */
export function faultInBudget(budget: Budget = {}, reserve: Budget = {}): string | undefined {
  for (const [name, amounts] of Object.entries({ budget, reserve })) {
    if (typeof amounts !== "object" || amounts === null) return `${name} must be an object, such as { tokens: 1000 }.`
    for (const [unit, amount] of Object.entries(amounts)) {
      if (!Object.hasOwn(SCALE, unit)) return `${name}.${unit} is no limit. The limits are ${UNITS.join(", ")}.`
      if (amount === undefined || (unit === "usd" ? isAmount(amount) : isCount(amount))) continue
      return `${name}.${unit} must be a ${unit === "usd" ? "" : "whole "}number of at least 0, not ${amount}.`
    }
  }
  const unit = UNITS.find((each) => (reserve[each] ?? 0) > (budget[each] ?? 0))
  return unit && `reserve.${unit} is a part of budget.${unit}, which must be given and be no smaller.`
}
