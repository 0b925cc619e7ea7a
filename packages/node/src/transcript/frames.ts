import { joinFrames } from "./layout.ts"
import { type LineHandlers, type LineSplitter, splitLines } from "./lines.ts"
import { streamArray } from "./long-array.ts"

const LF = 0x0a
const CR = 0x0d
/** An array on a longer line is streamed. */
const LONG_ARRAY = 64 * 1024

/** Turns each CR that no LF follows into an LF, wherever the chunks were cut. */
function mendLineEnds(): (chunk: Uint8Array | string) => Uint8Array | string {
  let afterCr = false
  return (chunk) => {
    if (chunk.length === 0) return chunk
    if (typeof chunk === "string") {
      const text = afterCr && chunk[0] === "\n" ? chunk.slice(1) : chunk
      afterCr = chunk.endsWith("\r")
      return text.includes("\r") ? text.replace(/\r(?!\n)/g, "\n") : text
    }
    const skipped = afterCr && chunk[0] === LF ? 1 : 0
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset + skipped, chunk.byteLength - skipped)
    afterCr = chunk[chunk.length - 1] === CR
    let mended: Buffer | undefined
    for (let at = bytes.indexOf(CR); at !== -1; at = bytes.indexOf(CR, at + 1)) {
      if (bytes[at + 1] !== LF) (mended ??= Buffer.from(bytes))[at] = LF
    }
    return mended ?? bytes
  }
}

/**
 * Like `splitLines`, for a file in any layout that docs/files.md lists: `onLine` gets each frame, with the line on
 * which it starts, and each line that is no frame. Throws `UnreadableInput` for JSON that is nested too deep.
 */
export function splitFrames(maxBytes: number, handlers: LineHandlers): LineSplitter {
  const mend = mendLineEnds()
  const frames = joinFrames(maxBytes, handlers)
  const lines = splitLines(maxBytes, frames, {
    afterBytes: Math.min(maxBytes, LONG_ARRAY),
    open(head, line) {
      if (!/^\ufeff?\[\s*\{/.test(head)) return undefined
      frames.close()
      return streamArray(maxBytes, line, handlers)
    },
  })
  return {
    write: (chunk) => lines.write(mend(chunk)),
    end() {
      lines.end()
      frames.close()
    },
  }
}
