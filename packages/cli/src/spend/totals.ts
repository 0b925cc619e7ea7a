// Sums of what children spent: in all, and by session, day, model or role.

import { anyOf, usageFailure } from "../failure.ts"
import type { Measure } from "../listing.ts"
import { biggestFirst, tokensIn } from "../order.ts"
import { COUNTS, type Counts, noCounts, type Share } from "./shares.ts"
import type { ReadSession, Spender, SpendSurvey } from "./survey.ts"

/** As `--json` prints it. A figure that is not complete is a lower bound. */
export interface Total extends Readonly<Counts> {
  readonly subagents: number
  readonly tokens: number
  readonly tokensComplete: boolean
  /** Each child's reported dollars, or else its estimate. Null if none has either. */
  readonly usd: number | null
  readonly usdEstimated: boolean
  readonly usdComplete: boolean
  readonly unpricedModels: ReadonlyArray<string>
  readonly timeMs: number
}

type Part = readonly [Spender, Share]

const partsOf = ({ spenders }: SpendSurvey): Array<Part> =>
  spenders.flatMap((spender) => spender.shares.map((share): Part => [spender, share]))

function sumOf(parts: ReadonlyArray<Part>, mayLackSome: boolean): Total {
  const counts = noCounts()
  for (const [, share] of parts) for (const count of COUNTS) counts[count] += share[count]
  const priced = parts.filter(([, { usd }]) => usd !== null)
  const unpriced = parts.filter(([, share]) => share.usd === null && tokensIn(share) > 0)
  const tokensComplete = !mayLackSome && parts.every(([{ isComplete }]) => isComplete)
  const billionths = Math.round(priced.reduce((sum, [, { usd }]) => sum + (usd ?? 0), 0) * 1e9)
  return {
    subagents: new Set(parts.map(([spender]) => spender)).size,
    tokens: tokensIn(counts),
    ...counts,
    tokensComplete,
    usd: priced.length === 0 ? null : billionths / 1e9,
    usdEstimated: priced.some(([{ isEstimate }]) => isEstimate),
    usdComplete: tokensComplete && unpriced.length === 0,
    unpricedModels: [...new Set(unpriced.flatMap(([{ unpricedModels }]) => unpricedModels))].sort(),
    timeMs: parts.reduce((sum, [, { timeMs }]) => sum + timeMs, 0),
  }
}

export const totalOf = (survey: SpendSurvey): Total => sumOf(partsOf(survey), survey.mayLackSome)

function grouped<Key>(survey: SpendSurvey, keyOf: (...part: Part) => Key): Array<[Key, Array<Part>]> {
  const groups = new Map<Key, Array<Part>>()
  for (const part of partsOf(survey)) {
    const key = keyOf(...part)
    if (groups.get(key)?.push(part) === undefined) groups.set(key, [part])
  }
  return [...groups]
}

const figuresOf = ({ tokens, usd, timeMs }: Total) => ({ tokens, cost: usd, time: timeMs })

export type RankedSession = Omit<ReadSession, "mayLackSome"> & { readonly spend: Total }

export function rankedSessions(survey: SpendSurvey, by: Measure): Array<RankedSession> {
  const latestFirst = grouped(survey, ({ session }) => session)
    .map(([{ mayLackSome, ...session }, parts]) => ({ ...session, spend: sumOf(parts, mayLackSome) }))
    .sort((a, b) => b.updatedAt - a.updatedAt)
  return biggestFirst(latestFirst, by, ({ spend }) => figuresOf(spend))
}

const KEYS = {
  day: (_, { day }) => day,
  model: (_, { model }) => model,
  role: ({ role }) => role,
} satisfies Record<string, (...part: Part) => string | null>

export type Grouping = keyof typeof KEYS

const isGrouping = (word: string): word is Grouping => Object.hasOwn(KEYS, word)

export function parseGrouping(word: string | undefined): Grouping | undefined {
  if (word === undefined || isGrouping(word)) return word
  throw usageFailure(`--by takes ${anyOf(Object.keys(KEYS))}, not ${word}.`)
}

export interface Group extends Total {
  /** Null where the files do not say. */
  readonly key: string | null
}

/** Unless a measure is given, days are in their own order, and the others by cost. */
export function groupsOf(survey: SpendSurvey, by: Grouping, measure: Measure | undefined): Array<Group> {
  const groups = grouped(survey, KEYS[by])
    .map(([key, parts]) => ({ key, ...sumOf(parts, survey.mayLackSome) }))
    .sort((a, b) => ((a.key ?? "") < (b.key ?? "") ? -1 : 1))
  return by === "day" && measure === undefined ? groups : biggestFirst(groups, measure ?? "cost", figuresOf)
}
