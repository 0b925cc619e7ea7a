// Cuts a transcript into pages. A cursor names the last item that was read, so it holds whichever place is read next.
// Places may differ in their order, so it also has a checksum of all the items that were read.

import type { TranscriptOptions } from "../api.ts"
import { InvalidCursor, shown } from "../errors.ts"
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
function hashOf(text: string): number {
  let hash = 0x811c9dc5
  for (let n = 0; n < text.length; n++) hash = Math.imul(hash ^ text.charCodeAt(n), 0x01000193)
  return hash >>> 0
}

/** The same in any order. Like keys have like hashes, whose plain sums would collide, so each is stirred first. */
const checksumOf = (items: ReadonlyArray<TranscriptItem>, start = 0): number =>
  items.reduce((sum, item) => (sum + hashOf(hashOf(keyOf(item)).toString(36))) >>> 0, start)

/** The items that the pages so far have given. */
interface Read {
  readonly count: number
  readonly lastHash: number
  readonly checksum: number
}

export interface Wanted {
  readonly limit: number
  readonly after: Read | null
}

const cursorOf = (id: string, { count, lastHash, checksum }: Read): string =>
  `t${[hashOf(id), lastHash, checksum, count].map((part) => part.toString(36)).join(".")}`

export function wantedOf(id: string, options: TranscriptOptions): Wanted {
  const { after, limit = DEFAULT_LIMIT } = options
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new RangeError(`The limit of a page must be a whole number of at least 1, not ${shown(limit)}.`)
  }
  // A store's queries call it so, and a loop that made this slip would get the first page for ever.
  if ("cursor" in options) throw new TypeError("A transcript takes the `next` of a page as `after`, not as `cursor`.")
  if (after === undefined || after === null) return { limit, after: null }
  const parts = typeof after === "string" && /^t[\da-z]+(\.[\da-z]+){3}$/.test(after) ? after.slice(1).split(".") : []
  const [childHash, lastHash = 0, checksum = 0, count = 0] = parts.map((part) => Number.parseInt(part, 36))
  if (childHash !== hashOf(id)) throw foreignCursor(id)
  return { limit, after: { count, lastHash, checksum } }
}

const foreignCursor = (id: string): InvalidCursor =>
  new InvalidCursor(`This cursor is not from the transcript of ${JSON.stringify(id)}. Pass the \`next\` of a page.`)

/** Where to go on when the first items are not those that were read. */
function nearestTo(id: string, { items, gap }: Found, { lastHash }: Read): [start: number, gap: TranscriptGap] {
  const start = items.findIndex((item) => hashOf(keyOf(item)) === lastHash) + 1
  // The oldest items are dropped first, so all that is left comes after one that is gone.
  if (gap === "partly_kept" || gap === "not_kept") return [start, gap]
  if (start === 0) throw foreignCursor(id)
  return [start, "reordered"]
}

/** `isUnchanged`: the page before was cut from the same `found`, and was complete. */
export function pageOf(id: string, found: Found, { after, limit }: Wanted, isUnchanged: boolean): TranscriptPage {
  const { count = 0, checksum = 0 } = after ?? {}
  const isInStep = after === null || isUnchanged || checksumOf(found.items.slice(0, count)) === checksum
  const [start, gap] = isInStep ? [count, found.gap] : nearestTo(id, found, after)
  const items = found.items.slice(start, start + limit)
  const last = start + items.length < found.items.length ? items.at(-1) : undefined
  const read = last && {
    count: count + items.length,
    lastHash: hashOf(keyOf(last)),
    checksum: checksumOf(items, checksum),
  }
  return { items, next: read ? cursorOf(id, read) : null, complete: gap === null, incompleteReason: gap }
}
