import { UnreadableInput } from "@agent-rollcall/node"
import { splitFrames } from "../../../packages/node/src/transcript/frames.ts"
import { splitLines } from "../../../packages/node/src/transcript/lines.ts"
import { bytesOf, type Lines } from "../input.ts"
import { cut, throughOneBuffer } from "../mutate/bytes.ts"
import type { Random } from "../random.ts"
import { expectSame } from "./fault.ts"

/** A line's number, and its text, or null if it is too long. */
type Read = Array<readonly [line: number, text: string | null]>

function naively(bytes: Buffer, maxBytes: number): Read {
  return bytes
    .toString("latin1")
    .split("\n")
    .flatMap((raw, index): Read => {
      const line = Buffer.from(raw.replace(/\r$/, ""), "latin1")
      if (line.length > maxBytes) return [[index + 1, null]]
      const text = line.toString()
      return text.trim() === "" ? [] : [[index + 1, text.replace(/^\ufeff/, "")]]
    })
}

function read(split: typeof splitFrames, pieces: ReadonlyArray<Buffer | string>, maxBytes: number): Read {
  const lines: Read = []
  const splitter = split(maxBytes, {
    onLine: (text, line) => void lines.push([line, text]),
    onTooLong: (line) => void lines.push([line, null]),
  })
  try {
    for (const piece of throughOneBuffer(pieces)) splitter.write(piece)
    splitter.end()
  } catch (error) {
    if (!(error instanceof UnreadableInput)) throw error
    lines.push([0, error.message])
  }
  return lines
}

export function checkLines(lines: Lines, random: Random): void {
  const bytes = bytesOf(lines)
  const text = bytes.toString()
  const withLoneSurrogates = text.replaceAll("\ufffd", random.pick(["\ud800", "\udc00"]))
  const nearALine = Math.max(1, random.pick(lines).length - random.below(3))
  for (const limit of [2 ** 26, nearALine]) {
    expectSame(
      "Lines of bytes are as a naive reader's",
      read(splitLines, cut(bytes, random), limit),
      naively(bytes, limit),
    )
    expectSame(
      "Lines of text are as a naive reader's",
      read(splitLines, cut(withLoneSurrogates, random), limit),
      naively(Buffer.from(withLoneSurrogates), limit),
    )
    for (const whole of [bytes, text]) {
      const [inPieces, atOnce] = [cut(whole, random), [whole]].map((pieces) => read(splitFrames, pieces, limit))
      expectSame("Frames are the same however the input is cut", inPieces, atOnce)
    }
  }
}
