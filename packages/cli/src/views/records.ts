import type { Subagent } from "@agent-rollcall/core"
import { styleOf } from "../terminal/style.ts"
import { renderJson } from "./json.ts"

/** Records as JSON, or as a tree for people. */
export async function renderRecords(subagents: ReadonlyArray<Subagent>, json: boolean): Promise<Iterable<string>> {
  if (json) return renderJson(subagents)
  // Only the tree needs the tables of character widths, which are slow to load.
  const { renderTree } = await import("./tree.ts")
  return renderTree(subagents, styleOf(process.stdout))
}
