import { messageOf } from "../errors.ts"
import type { DiagnosticCode } from "../model.ts"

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

export function parseFrame(text: string, report: (code: DiagnosticCode, message: string) => void): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    if (text.trim() !== "") report("invalid_json", `This line is not JSON, and is skipped: ${messageOf(error)}`)
    return UNREADABLE
  }
}
