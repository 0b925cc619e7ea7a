// Cuts a transcript into pages. A cursor names the last item that was read, so it holds whichever place is read next.

import type { TranscriptOptions } from "../api.ts"
import { InvalidCursor } from "../errors.ts"
import type { TranscriptGap, TranscriptItem, TranscriptPage } from "../model.ts"

/** All that was found of one child's transcript. */
export interface Found {
  readonly items: ReadonlyArray<TranscriptItem>
  readonly gap: TranscriptGap | null
}

const DEFAULT_LIMIT = 1000

/** A tool's result has the id of its call. */
export const keyOf = ({ kind, id }: TranscriptItem): string => `${kind} ${id}`

/** FNV-1a. It tells a mistake, and keeps no secret. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5
  for (let n = 0; n < text.length; n++) hash = Math.imul(hash ^ text.charCodeAt(n), 0x01000193)
  return (hash >>> 0).toString(36)
}

export interface Wanted {
  readonly limit: number
  readonly after: { readonly count: number; readonly itemHash: string } | null
}

export function wantedOf(id: string, { after, limit = DEFAULT_LIMIT }: TranscriptOptions): Wanted {
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new RangeError(`The limit of a page must be a whole number of at least 1, not ${String(limit)}.`)
  }
  if (after === undefined || after === null) return { limit, after: null }
  const [, childHash, itemHash, count] = (typeof after === "string" && /^t(\w+)\.(\w+)\.(\d+)$/.exec(after)) || []
  if (childHash !== hashOf(id) || itemHash === undefined) throw foreignCursor(id)
  return { limit, after: { count: Number(count), itemHash } }
}

const foreignCursor = (id: string): InvalidCursor =>
  new InvalidCursor(`This cursor is not from the transcript of ${JSON.stringify(id)}. Pass the \`next\` of a page.`)

function startOf(id: string, { items, gap }: Found, after: Wanted["after"]): number {
  if (after === null) return 0
  const isLastRead = (item: TranscriptItem | undefined) => item !== undefined && hashOf(keyOf(item)) === after.itemHash
  const start = isLastRead(items[after.count - 1]) ? after.count : items.findIndex(isLastRead) + 1
  // The oldest items are dropped first, so all that is left comes after one that is gone.
  if (start > 0 || gap === "partly_kept" || gap === "not_kept") return start
  throw foreignCursor(id)
}

export function pageOf(id: string, found: Found, { after, limit }: Wanted): TranscriptPage {
  const start = startOf(id, found, after)
  const items = found.items.slice(start, start + limit)
  const end = start + items.length
  const last = items.at(-1)
  const next = last !== undefined && end < found.items.length ? `t${hashOf(id)}.${hashOf(keyOf(last))}.${end}` : null
  return { items, next, complete: found.gap === null, incompleteReason: found.gap }
}
