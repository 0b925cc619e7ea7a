import { join } from "node:path"
import { eventSchema } from "../../packages/feed/src/exports/json-schema.ts"
import { ROOT } from "../checkout.ts"
import type { Output } from "./dist.ts"

/** Its line in the root `exports`. */
export const SCHEMA_EXPORT = ["./feed/event.schema.json", "./dist/feed/event.schema.json"] as const

/** The schema of events as a plain file, for other languages. */
export const buildJsonSchema = (): Output => ({
  path: join(ROOT, SCHEMA_EXPORT[1]),
  text: `${JSON.stringify(eventSchema, null, 2)}\n`,
})
