import type { Subagent } from "@agent-rollcall/core"
import { styleOf } from "../terminal/style.ts"
import { renderJson } from "./json.ts"
import { renderTree } from "./tree.ts"

/** Records as JSON, or as a tree for people. */
export const renderRecords = (subagents: ReadonlyArray<Subagent>, json: boolean): Iterable<string> =>
  json ? renderJson(subagents) : renderTree(subagents, styleOf(process.stdout))
