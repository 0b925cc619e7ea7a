import { messageOf } from "../errors.ts"
import type { Limits } from "../limits.ts"
import type { DiagnosticCode } from "../model.ts"

export const UNREADABLE = Symbol("unreadable")

const decoder = new TextDecoder()

/** Null for a frame that is already parsed. */
export function asText(frame: unknown): string | null {
  if (typeof frame === "string") return frame
  return frame instanceof Uint8Array || frame instanceof ArrayBuffer ? decoder.decode(frame) : null
}

export function parseFrame(
  text: string,
  { lineBytes }: Limits,
  report: (code: DiagnosticCode, message: string) => void,
): unknown {
  if (text.length > lineBytes) {
    report("line_too_long", `This frame is longer than the limit of ${lineBytes} bytes, and is skipped.`)
    return UNREADABLE
  }
  try {
    return JSON.parse(text)
  } catch (error) {
    if (text.trim() !== "") report("invalid_json", `This line is not JSON, and is skipped: ${messageOf(error)}`)
    return UNREADABLE
  }
}
