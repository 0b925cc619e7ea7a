import { messageOf } from "../errors.ts"
import type { DiagnosticCode } from "../model.ts"
import { quoteSafely } from "../secrets/mask.ts"

export const UNREADABLE = Symbol("unreadable")

const decoder = new TextDecoder()
const encoder = new TextEncoder()

const isBytes = (frame: unknown) => frame instanceof Uint8Array || frame instanceof ArrayBuffer

/** A frame that is already parsed has no length. */
export function isLongerThan(bytes: number, frame: unknown): boolean {
  if (typeof frame !== "string") return isBytes(frame) && frame.byteLength > bytes
  return frame.length * 3 > bytes && (frame.length > bytes || encoder.encode(frame).length > bytes)
}

/** Null for a frame that is already parsed. */
export function asText(frame: unknown): string | null {
  if (typeof frame === "string") return frame
  return isBytes(frame) ? decoder.decode(frame) : null
}

type Mask = (text: string) => string

/** The parser's own message is of no use here, since it may quote a piece of a secret. */
function describeLine(text: string, error: unknown, mask: Mask | undefined): string {
  if (!/^\s*(?:\{|\[\s*[{["])/.test(text)) return quoteSafely(text, mask)
  const position = /JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(messageOf(error))?.[1]
  if (position === undefined || Number(position) >= text.length)
    return `its ${text.length} characters are torn or damaged.`
  return `it goes wrong at character ${Number(position) + 1} of ${text.length}.`
}

export function parseFrame(
  text: string,
  report: (code: DiagnosticCode, message: string) => void,
  mask?: Mask,
): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    if (text.trim() !== "")
      report("invalid_json", `This line is not JSON, and is skipped: ${describeLine(text, error, mask)}`)
    return UNREADABLE
  }
}
