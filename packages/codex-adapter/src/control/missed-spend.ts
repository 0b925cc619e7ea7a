// A total that is read back leaves out what it would have left out live. The items that were missed show most of that.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { abandoned, isReview, unreported } from "../unseen.ts"
import { type Asker, fetchTurns, listAll, mapFew, unlessRefused } from "./ask.ts"

/** Items hold whole outputs, so pages are small, and a long history is not read to its start. */
const PAGE = 50
const MOST_ITEMS = 500

/** What was not followed of a thread. */
export interface Missed {
  readonly id: string
  /** The first turn that was not seen whole. Null for all of them. */
  readonly since: string | null
  /** Whether the ends of those turns were read too. */
  readonly hasAllTurns: boolean
  /** False for a version from before history modes, which cannot list items. */
  readonly mayListItems: boolean
}

interface Entry {
  readonly turnId: string
  readonly item: Fields
  readonly from: number
  readonly until: number
}

function entryOf(value: unknown): Entry {
  const { turnId, item, startedAtMs, completedAtMs } = fieldsOf(value)
  const until = typeof completedAtMs === "number" ? completedAtMs : NaN
  const from = typeof startedAtMs === "number" ? startedAtMs : until
  return { turnId: textOf(turnId) ?? "", item: fieldsOf(item), from, until }
}

/** Newest first. Empty if Codex keeps no list of them. */
async function fetchItems({ request }: Asker, { id: threadId, since, mayListItems }: Missed): Promise<Array<Entry>> {
  if (!mayListItems) return []
  const isMissed = ({ turnId }: Entry): boolean => turnId >= (since ?? "")
  let count = 0
  const isEnough = (page: ReadonlyArray<unknown>): boolean =>
    (count += page.length) > MOST_ITEMS || !page.map(entryOf).every(isMissed)
  const params = { threadId, limit: PAGE, sortDirection: "desc" }
  const listed = await listAll(request, "thread/items/list", params, isEnough).catch(unlessRefused)
  return (listed ?? []).map(entryOf).filter(isMissed)
}

/** When each thread was sent a message of version 2, or told of a child's end. */
function mailTimes(histories: ReadonlyArray<{ id: string; entries: Array<Entry> }>): Map<unknown, Array<number>> {
  const times = new Map<unknown, Array<number>>()
  for (const { id, entries } of histories) {
    for (const { item, until } of entries) {
      const receiver = item.kind === "completed" ? id : item.kind === "interacted" ? item.agentThreadId : undefined
      if (receiver !== undefined) times.set(receiver, [...(times.get(receiver) ?? []), until])
    }
  }
  return times
}

function gapIn(id: string, entries: ReadonlyArray<Entry>, mail: ReadonlyArray<number>): Signal | undefined {
  const prompted = entries.filter(({ item }) => item.type === "userMessage").map(({ turnId }) => turnId)
  const wasCut = ({ item, from, until }: Entry): boolean =>
    (item.type === "reasoning" || item.phase === "commentary") && mail.some((at) => from <= at && at <= until)
  if (new Set(prompted).size < prompted.length || entries.some(wasCut)) return abandoned(id)
  const isAside = ({ item }: Entry): boolean => item.type === "contextCompaction" || isReview(item.type)
  return entries.length > MOST_ITEMS || entries.some(isAside) ? unreported(id) : undefined
}

async function gapInTurns(asker: Asker, id: string): Promise<Signal | undefined> {
  const turns = await fetchTurns(asker, id, null)
  return turns?.some(({ status }) => status === "failed" || status === "interrupted") ? abandoned(id) : undefined
}

export async function unseenInHistory(asker: Asker, threads: ReadonlyArray<Missed>): Promise<Array<Signal>> {
  const histories = await mapFew(threads, async (missed) => ({ ...missed, entries: await fetchItems(asker, missed) }))
  const mail = mailTimes(histories)
  const gaps = await mapFew(
    histories,
    async ({ id, entries, hasAllTurns }) =>
      gapIn(id, entries, mail.get(id) ?? []) ?? (hasAllTurns ? undefined : gapInTurns(asker, id)),
  )
  return gaps.filter((gap) => gap !== undefined)
}
