import * as JSONSchema from "effect/JSONSchema"
import { TOOLS } from "./schemas.ts"
import type { ToolDefinition } from "./types.ts"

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
