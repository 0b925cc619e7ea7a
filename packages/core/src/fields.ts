// Loose readings of JSON, for what is not worth a Schema.

import { isRecord } from "./json.ts"

/** A JSON object whose values are yet to be checked, such as the parameters of a request. */
export type Fields = Readonly<Record<string, unknown>>

/** The value if it is an object, and else an empty one. */
export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {})

/** The value if it is a string that is not empty. */
export const textOf = (value: unknown): string | undefined =>
  typeof value === "string" && value !== "" ? value : undefined

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
