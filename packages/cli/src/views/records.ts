import type { Subagent } from "@agent-rollcall/core"
import { safeJson } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { renderTree } from "./tree.ts"

/** One document, written a subagent at a time. */
export function* renderJson(subagents: ReadonlyArray<Subagent>): Generator<string> {
  yield '{"subagents":['
  for (const [index, subagent] of subagents.entries()) {
    yield safeJson(subagent) + (index < subagents.length - 1 ? "," : "")
  }
  yield "]}"
}

/** What an empty list means. */
const NONE = {
  exist: "No subagents.",
  read: "No subagent could be read, but there may be some. See the warnings.",
  match: "No subagents match.",
  stored: "No subagents are stored.",
}

interface Knowledge {
  readonly ifNone?: keyof typeof NONE
  /** Some subagents are known to be missing from the list. */
  readonly lacksSome?: boolean
}

/** Records as JSON, or as a tree for people. */
export function renderRecords(
  subagents: ReadonlyArray<Subagent>,
  json: boolean,
  { ifNone = "exist", lacksSome = false }: Knowledge = {},
): Iterable<string> {
  if (json) return renderJson(subagents)
  return subagents.length === 0 ? [NONE[ifNone]] : renderTree(subagents, styleOf(process.stdout), lacksSome)
}
