// Puts the biggest first, by tokens, cost or time.

import type { RootRecord, Subagent, Usage } from "@agent-rollcall/core"
import { costOfChild, costOfTree, inTreeOrder, timeOf, timeOfRoot } from "@agent-rollcall/feed/internal/display"
import { anyOf, usageFailure } from "./failure.ts"
import type { Listing, Measure, Order } from "./listing.ts"
import { atMostOne, onlyWith } from "./usage/arguments.ts"
import type { FlagKey, Flags } from "./usage/flags.ts"

const MEASURES: ReadonlyArray<Measure> = ["tokens", "cost", "time"]

export function parseMeasure(word: string | undefined): Measure | undefined {
  const measure = MEASURES.find((each) => each === word)
  if (measure === undefined && word !== undefined) throw usageFailure(`--sort takes ${anyOf(MEASURES)}, not ${word}.`)
  return measure
}

export function parseOrder(flags: Flags<"sort" | "flat"> & Partial<Flags<FlagKey>>): Order | undefined {
  onlyWith(flags, "sort", ["flat"])
  for (const unordered of ["events", "explain", "transcript"] as const) atMostOne(flags, ["sort", unordered])
  const by = parseMeasure(flags.sort)
  return by && { by, isFlat: flags.flat }
}

/** Null where it is not known. */
export type Figures = Readonly<Record<Measure, number | null>>

/** A figure that is not known comes last. Tokens decide a tie, as among models with no price, and then the order given. */
export function biggestFirst<A>(all: ReadonlyArray<A>, by: Measure, figuresOf: (each: A) => Figures): Array<A> {
  const keyed = all.map((each) => {
    const figures = figuresOf(each)
    return { each, figure: figures[by] ?? -1, tokens: figures.tokens ?? -1 }
  })
  return keyed.sort((a, b) => b.figure - a.figure || b.tokens - a.tokens).map(({ each }) => each)
}

export const tokensIn = (usage: Pick<Usage, "inputTokens" | "outputTokens" | "unsplitTokens">): number =>
  usage.inputTokens + usage.outputTokens + (usage.unsplitTokens ?? 0)

function inTrees(subagents: ReadonlyArray<Subagent>, ranked: ReadonlyArray<Subagent>): Array<Array<Subagent>> {
  const depths = new Map<string | null, number>()
  for (const { id, parentId } of subagents) depths.set(id, (depths.get(parentId) ?? 0) + 1)
  const parentsFirst = ranked.toSorted((a, b) => (depths.get(a.id) ?? 0) - (depths.get(b.id) ?? 0))
  return inTreeOrder(parentsFirst).map((tree) => tree.map(({ subagent }) => subagent))
}

/** A child ranks by its own figure, as its row shows it, and a root by that of its whole tree. */
export function sorted(listing: Listing, order: Order | undefined, now?: number): Listing {
  if (order === undefined) return listing
  const ofChild = (child: Subagent): Figures => ({
    tokens: tokensIn(child.usage),
    cost: costOfChild(child)?.usd ?? null,
    time: timeOf(child, listing.hostless?.get(child.rootId) ?? now),
  })
  const ofRoot = (root: RootRecord): Figures => ({
    tokens: tokensIn(root.tree.usage),
    cost: costOfTree(root.tree)?.usd ?? null,
    time: timeOfRoot(root, listing.hostless?.get(root.id) ?? now),
  })
  const roots = biggestFirst(listing.roots, order.by, ofRoot)
  const ranked = biggestFirst(listing.subagents, order.by, ofChild)
  if (order.isFlat) return { ...listing, order, roots, subagents: ranked }
  const places = new Map(roots.map(({ id }, place) => [id, place]))
  const placeOf = ([first]: ReadonlyArray<Subagent>) => places.get(first?.rootId ?? "") ?? roots.length
  const trees = inTrees(listing.subagents, ranked).sort((a, b) => placeOf(a) - placeOf(b))
  return { ...listing, order, roots, subagents: trees.flat() }
}
