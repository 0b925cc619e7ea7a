// A child's transcript, from the history that Codex keeps. Reading it loads no thread.

import {
  type Fields,
  fieldsOf,
  type History,
  type Signal,
  textOf,
  type TranscriptItem,
} from "@agent-rollcall/core/adapter"
import { WrongShape } from "@agent-rollcall/core/internal/shapes"
import { predates } from "../context.ts"
import { ITEM_READERS, MIGRATED_ITEM_ID } from "../items.ts"
import { turnsIn } from "../turns.ts"
import type { Thread, Turn } from "../wire.ts"
import { type Asker, fetchThread, fetchTurns, fetchWholeThread, listAll, unlessRefused } from "./ask.ts"

/** Items hold whole outputs, so pages are small. */
const PAGE = 50

export interface Timed {
  readonly at: number
  readonly turnId: string | undefined
  readonly signal: Signal
}

/** What only a thread's saved file has. */
export interface Unlisted {
  readonly plans: ReadonlyArray<Timed>
  /** A call that never returned has no item. Undefined if the file does not tell. */
  readonly lacksCalls: boolean | undefined
}

export type ReadUnlisted = (thread: Thread) => Promise<Unlisted | undefined>

interface Listed {
  /** Oldest first. */
  readonly turns: ReadonlyArray<Turn>
  readonly entries: ReadonlyArray<Fields>
  readonly isFull: boolean
}

async function fetchListed(asker: Asker, { id: threadId, historyMode }: Thread): Promise<Listed | undefined> {
  const { request } = asker
  const listing = historyMode ? listAll(request, "thread/items/list", { threadId, limit: PAGE }) : undefined
  const entries = (await listing?.catch(unlessRefused))?.map(fieldsOf)
  if (entries !== undefined) {
    // After the items, so that each of them has its turn.
    const turns = await fetchTurns(asker, threadId, null)
    return turns && { turns, entries, isFull: true }
  }
  const whole = await fetchWholeThread(request, threadId).catch(unlessRefused)
  const turns = turnsIn(whole?.turns)
  return (
    whole && {
      turns,
      entries: turns.flatMap(({ id, items }) => items?.map((item) => ({ ...fieldsOf(item), turnId: id, item })) ?? []),
      isFull: turns.every(({ itemsView }) => (itemsView ?? "full") === "full"),
    }
  )
}

const timeOf = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)

/** Codex lists an item where it ended. Live, a call shows where it began. Undefined for an item that cannot be read. */
function timed(threadId: string, entries: ReadonlyArray<Fields>): Array<Timed | undefined> {
  const scratch = new Map<string, string>()
  const memory = { shared: scratch, local: scratch, wants: { thoughts: true, deltas: false } }
  let latest = 0
  return entries.flatMap((entry): Array<Timed | undefined> => {
    const turnId = textOf(entry.turnId)
    const read = ITEM_READERS.get(textOf(fieldsOf(entry.item).type) ?? "")
    const reading = read?.(entry.item, { ...memory, threadId, turnId, isDone: true }) ?? []
    if (reading instanceof WrongShape) return [undefined]
    latest = timeOf(entry.completedAtMs) ?? latest
    const began = timeOf(entry.startedAtMs) ?? latest
    return reading.map((signal) => {
      const isCall = signal.type === "output" && signal.item?.kind === "tool_call"
      return { at: isCall ? began : latest, turnId, signal }
    })
  })
}

export async function fetchHistory(
  asker: Asker,
  id: string,
  readUnlisted?: ReadUnlisted,
): Promise<History | undefined> {
  const thread = await fetchThread(asker.request, id).catch(unlessRefused)
  const listed = thread && (await fetchListed(asker, thread))
  if (thread === undefined || listed === undefined) return undefined
  const unlisted = await readUnlisted?.(thread)
  const turns = listed.turns.filter((turn) => !predates(turn.id, id))
  const runs = new Map<string | undefined, number>(turns.map((turn, index) => [turn.id, index + 1]))
  const entries = listed.entries.filter(({ turnId }) => !predates(textOf(turnId), id))
  const all = [...timed(id, entries), ...(unlisted?.plans ?? [])]
  const known = all.filter((each): each is Timed => each !== undefined && runs.has(each.turnId))
  const items = known
    .sort((a, b) => a.at - b.at)
    .flatMap(({ signal, turnId }): Array<TranscriptItem> => {
      const item = signal.type === "output" || signal.type === "thought" ? signal.item : undefined
      return item === undefined || item.kind === "request" ? [] : [{ ...item, run: runs.get(turnId) ?? 1 }]
    })
  // Legacy history, migrated or not, lacks most tool calls. So may a turn that was interrupted.
  const isRebuilt = entries.some(({ item }) => MIGRATED_ITEM_ID.test(textOf(fieldsOf(item).id) ?? ""))
  const lacksCalls = unlisted?.lacksCalls ?? turns.some(({ status }) => status === "interrupted")
  const hasAllKinds = listed.isFull && thread.historyMode === "paginated" && !isRebuilt
  return { items, isWhole: hasAllKinds && !lacksCalls && known.length === all.length }
}
