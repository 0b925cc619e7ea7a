import { defaultLimits } from "@agent-rollcall/core"
import { decodeWhole } from "./decode.ts"
import type { HeldLine } from "./detect.ts"
import { type Entry, unwrap } from "./envelope.ts"
import { parseObject } from "./json.ts"
import { splitFrames } from "./frames.ts"

export type NumberedEntry = Entry & { readonly line: number }

/** `text` is null for a line past the limit. */
export function entryOf(text: string | null, lineBytes: number): Entry {
  if (text === null) {
    const message = `The line is longer than the limit of ${lineBytes} bytes, and was skipped.`
    return { kind: "invalid", code: "line_too_long", message }
  }
  const value = parseObject(text)
  return (value && unwrap(value)) ?? { kind: "inbound", frame: value ?? text }
}

function linesOf(source: string | Uint8Array): Array<HeldLine> {
  const lines: Array<HeldLine> = []
  const take = (text: string | null, line: number) => void lines.push({ text, line })
  const splitter = splitFrames(defaultLimits.lineBytes, { onLine: take, onTooLong: (line) => take(null, line) })
  splitter.write(decodeWhole(source))
  splitter.end()
  return lines
}

const numbered = ({ text, line }: HeldLine): NumberedEntry => ({ ...entryOf(text, defaultLimits.lineBytes), line })

/** The entries of a whole recording, of whatever provider. Throws `UnreadableInput`. */
export const parseEntries = (source: string | Uint8Array): Array<NumberedEntry> => linesOf(source).map(numbered)
