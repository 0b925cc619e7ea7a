import type { LineHandlers, LineSink } from "./lines.ts"
import { findClose, outside } from "./nesting.ts"

/** Gives the objects of a one-line array as they arrive, so that the limit is on each and not on the line. */
export function streamArray(maxBytes: number, line: number, { onLine, onTooLong }: LineHandlers): LineSink {
  const nesting = outside()
  // In Latin-1 a character is a byte, so a cut inside a UTF-8 sequence does no harm.
  let held: string | null = ""

  function hold(text: string): void {
    if (held === null) return
    held = held.length + text.length > maxBytes ? null : held + text
    if (held === null) onTooLong(line)
  }

  function give(): void {
    if (held) onLine(Buffer.from(held, "latin1").toString(), line)
    held = ""
  }

  function write(piece: Buffer): void {
    const text = piece.toString("latin1")
    for (let at = 0; at < text.length;) {
      if (nesting.depth === 0) {
        const start = text.indexOf("{", at)
        const between = text.slice(at, start === -1 ? undefined : start)
        if (/[^\s[\],\xef\xbb\xbf]/.test(between)) hold(between)
        if (start === -1) return
        give()
        at = start
      }
      const end = findClose(nesting, text, at, line)
      hold(text.slice(at, end === -1 ? undefined : end))
      if (end === -1) return
      give()
      at = end
    }
  }

  return { write, end: give }
}
