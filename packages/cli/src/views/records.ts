import type { Subagent } from "@agent-rollcall/core"
import { styleOf } from "../terminal/style.ts"
import { renderJson } from "./json.ts"
import { renderTree } from "./tree.ts"

const NONE_READ = "No subagent could be read, but there may be some. See the warnings."

/** Records as JSON, or as a tree for people. `mayLackSome`: not all of the input was understood. */
export function renderRecords(
  subagents: ReadonlyArray<Subagent>,
  json: boolean,
  mayLackSome = false,
): Iterable<string> {
  if (json) return renderJson(subagents)
  return mayLackSome && subagents.length === 0 ? [NONE_READ] : renderTree(subagents, styleOf(process.stdout))
}
