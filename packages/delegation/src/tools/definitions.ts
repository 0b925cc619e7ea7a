// The tools as an app sees them. It shows no Effect type.

import type { Subagent } from "@agent-rollcall/core"
import * as JSONSchema from "effect/JSONSchema"
import { TOOLS } from "./schemas.ts"

/** One tool, as a model is offered it. */
export interface ToolDefinition {
  readonly name: string
  readonly description: string
  /** A JSON Schema. */
  readonly inputSchema: { readonly type: "object"; readonly [keyword: string]: unknown }
}

/**
 * What a tool answers: the subagent, or for a wait all that were waited for. The fields that only a panel or the app needs,
 * such as `appData`, are not enumerable, so its JSON leaves them out.
 */
export type ToolAnswer = Subagent | { readonly subagents: ReadonlyArray<Subagent> }

/** `text` is `value` as JSON: what the model is to be given. */
export type ToolResult =
  | { readonly isError: false; readonly value: ToolAnswer; readonly text: string }
  | { readonly isError: true; readonly value: { readonly error: string }; readonly text: string }

/** Who calls the tools. */
export interface Caller {
  /** A root or a subagent. It becomes the parent of what it spawns, and reaches only its own descendants. */
  readonly callerId: string
  /** How long each child that it spawns may run. */
  readonly timeoutMs?: number | undefined
}

/**
 * Takes the arguments as an object or as JSON text, and never rejects. The signal ends a wait, and no child. With a
 * store, an answer waits up to 400 ms for its commit, so a crash can lose a spawn that was already answered.
 */
export type Dispatcher = (
  name: string,
  args: unknown,
  options?: { readonly signal?: AbortSignal | undefined },
) => Promise<ToolResult>

/** Effect titles each refinement with its own code, such as "maxLength(200)", which tells a model nothing. */
export const withoutTitles = (schema: object): object =>
  JSON.parse(JSON.stringify(schema, (key, value) => (key === "title" && typeof value === "string" ? undefined : value)))

/** The tools to offer a model. Give it `delegation.roles`, so that the model knows them. */
export function toolDefinitions(roles: ReadonlyArray<string> = []): Array<ToolDefinition> {
  const aboutRoles = roles.length > 0 ? ` The roles are: ${roles.join(", ")}.` : ""
  return Object.entries(TOOLS).map(([name, { description, input }]) => ({
    name,
    description: name === "spawn_subagent" ? description + aboutRoles : description,
    inputSchema: { ...withoutTitles(JSONSchema.fromAST(input.ast, { definitions: {} })), type: "object" },
  }))
}
