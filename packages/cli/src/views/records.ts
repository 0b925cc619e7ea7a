import type { Listing } from "../listing.ts"
import { safeJson } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { lackIn, NONE_SEEN, renderRoots, renderTree } from "./tree.ts"

/** The inside of a JSON array. */
export function* jsonLines(values: ReadonlyArray<unknown>): Generator<string> {
  for (const [index, value] of values.entries()) yield safeJson(value) + (index < values.length - 1 ? "," : "")
}

/** One document, written a record at a time. */
export function* renderJson({ subagents, roots, tasks }: Listing): Generator<string> {
  yield '{"subagents":['
  yield* jsonLines(subagents)
  yield '],"roots":['
  yield* jsonLines(roots)
  yield '],"tasks":['
  yield* jsonLines(tasks)
  yield "]}"
}

/** What an empty list means. */
const NONE = {
  exist: "No subagents.",
  read: "No subagent could be read, but there may be some. See the warnings.",
  unread: "No subagents are stored, but there may be some that could not be read.",
  match: "No subagents match.",
  stored: "No subagents are stored.",
}

interface Knowledge {
  readonly ifNone?: keyof typeof NONE
  /** Says why some subagents may be missing from the list. */
  readonly lack?: string | undefined
}

/** Records as JSON, or as a tree for people. */
export function renderRecords(
  listing: Listing,
  json: boolean,
  { ifNone = "exist", lack }: Knowledge = {},
): Iterable<string> {
  if (json) return renderJson(listing)
  const style = styleOf(process.stdout)
  if (listing.subagents.length > 0) return renderTree(listing, style, lack)
  const isBlind = (ifNone === "exist" || ifNone === "stored") && lackIn(listing) !== undefined
  return [...renderRoots(listing, style), isBlind ? NONE_SEEN : NONE[ifNone]]
}
