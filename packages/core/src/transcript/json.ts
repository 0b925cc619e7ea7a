import { type Fields, parseJson } from "../fields.ts"
import { isRecord } from "../json.ts"

/** Undefined for text that is not a JSON object. */
export function parseObject(text: string): Fields | undefined {
  const value = parseJson(text)
  return isRecord(value) ? value : undefined
}
