import type { Fields } from "@agent-rollcall/core"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"

/** Undefined for text that is not a JSON object. */
export function parseObject(text: string): Fields | undefined {
  const value = parseJson(text)
  return isRecord(value) ? value : undefined
}
