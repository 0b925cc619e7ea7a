import * as Model from "@agent-rollcall/core/internal/schemas"
import * as JSONSchema from "effect/JSONSchema"
import type * as Schema from "effect/Schema"
import { ABANDONED, EVENT, SUBAGENT, USAGE } from "./json-schema-descriptions.ts"

const definitions: Record<string, JSONSchema.JsonSchema7> = {}

/** `named` are the fields that have a definition of their own, so that a code generator gives each a type. */
function objectOf<A>(schema: Schema.Schema<A>, fields: Record<keyof A, string>, named: Record<string, string> = {}) {
  const json = JSONSchema.fromAST(schema.ast, {
    definitions,
    target: "jsonSchema2020-12",
    additionalPropertiesStrategy: "allow",
  })
  if (!("properties" in json)) throw new TypeError("The model's Schema is not that of an object.")
  const properties = Object.entries<string>(fields).map(([name, description]) => [
    name,
    { ...(name in named ? { $ref: `#/$defs/${named[name]}` } : json.properties[name]), description },
  ])
  return { ...json, properties: Object.fromEntries(properties) }
}

const event = objectOf(Model.SubagentEvent, EVENT, { subagent: "Subagent", abandoned: "Abandoned" })
const parts = {
  Subagent: { description: "One child agent.", ...objectOf(Model.Subagent, SUBAGENT, { usage: "Usage" }) },
  Usage: { description: "Tokens spent.", ...objectOf(Model.Usage, USAGE) },
  Abandoned: { description: "What a run left open.", ...objectOf(Model.Abandoned, ABANDONED) },
}

/** The JSON Schema (2020-12) of an event. `#/$defs/Subagent` is the record. Unknown fields are allowed. */
export const eventSchema: Readonly<Record<string, unknown>> = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "SubagentEvent",
  description: "A change of one subagent. A parent is announced before its child.",
  ...event,
  $defs: { ...parts, ...definitions },
}
