// Loose readings of JSON, for what is not worth a Schema, and safe ways to print and skim it.

/** Whether a value is an object, and neither null nor an array. */
export const isRecord = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** `JSON.stringify` for a provider's value. `JSON.parse` takes deeper nesting than it can print. */
export function printJson(value: unknown): string {
  try {
    return JSON.stringify(value)
  } catch (error) {
    if (error instanceof RangeError) return '"[nested too deep to print]"'
    throw error
  }
}

/** `String` for a provider's value. That throws on a deep array, and on an object with a key named `toString`. */
export const asText = (value: unknown): string => (typeof value === "object" ? printJson(value) : String(value))

/** The source of a RegExp that matches exactly the JSON string literals, for `skim`. */
export const JSON_STRING = String.raw`"[^"\\\x00-\x1f]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*)*"`

/** Longer text takes the slow path, where the limit on a line is checked and no RegExp can run out of stack. */
export const SKIM_LENGTH = 4096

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
