// Damage that a pipe, a crash or an editor does. Each character here is one byte.

import type { Random } from "../random.ts"

const BOM = "\xef\xbb\xbf"
const INVALID_UTF8 = ["\xff", "\x80", "\xc3", "\xe2\x82", "\xf0\x9f\x98", "\xc0\xa2"]
const LONE_SURROGATES = ["\xed\xa0\x80", "\xed\xb0\x80", "\\ud800", "\\udc00"]
const VALID_UTF8 = ["\xc3\xa9", "\xe2\x80\xa8", "\xc2\xa0", "\xf0\x9f\x98\x80"]
const LINE_ENDS = ["\r", "\n", "\r\n"]
const SYNTAX = ['"', "\\", "\\u00", "\\x", "{", "}", "[", "]", ",", ":", "0", "-", " ", "\t", "\0", "\x1b[0m"]

const scrap = (random: Random): string =>
  random.pick(random.pick([[BOM], INVALID_UTF8, LONE_SURROGATES, VALID_UTF8, LINE_ENDS, SYNTAX, SYNTAX]))

/** The ends of a line matter most to a shortcut. */
const offsetIn = ({ length }: string, random: Random) =>
  random.oneIn(4) ? Math.max(0, length - random.below(4)) : random.below(length + 1)

const MUTATIONS: Record<string, (line: string, other: string, random: Random) => string> = {
  truncate: (line, _, random) => line.slice(0, offsetIn(line, random)),
  truncateAfterBrace: (line, _, random) => line.slice(0, line.indexOf("}", offsetIn(line, random)) + 1),
  loseStart: (line, _, random) => line.slice(offsetIn(line, random)),
  tearIntoNext: (line, other, random) => line.slice(0, offsetIn(line, random)) + other,
  loseLineEnd: (line, other) => line + other,
  byteOrderMark: (line) => BOM + line,
  carriageReturn: (line) => `${line}\r`,
  insert(line, _, random) {
    const at = offsetIn(line, random)
    return line.slice(0, at) + scrap(random) + line.slice(at + random.below(3))
  },
  insertInText(line, _, random) {
    const at = line.indexOf('":"', random.below(line.length)) + 3
    return line.slice(0, at) + scrap(random) + line.slice(at)
  },
}

export const mutateBytes = (line: string, others: ReadonlyArray<string>, random: Random): string =>
  random.pick(Object.values(MUTATIONS))(line, random.pick(others), random)

/** Cuts bytes or text anywhere, into pieces of one typical size. Some are empty. */
export function cut<Whole extends Buffer | string>(whole: Whole, random: Random): Array<Buffer | string> {
  // At most some thousands of pieces.
  const longest = Math.max(random.pick([2, 9, 200, 5000, 100_000]), whole.length >> 10)
  const pieces: Array<Buffer | string> = []
  for (let start = 0; start < whole.length;) {
    const end = start + random.below(longest + 1)
    pieces.push(typeof whole === "string" ? whole.slice(start, end) : whole.subarray(start, end))
    start = end
  }
  return pieces
}

/** Gives the pieces as a reader does that fills one buffer again and again. */
export function* throughOneBuffer(pieces: ReadonlyArray<Buffer | string>): Generator<Uint8Array | string> {
  const buffer = new Uint8Array(3 + pieces.reduce((most, { length }) => Math.max(most, length), 0))
  for (const piece of pieces) {
    if (typeof piece === "string") yield piece
    else {
      buffer.set(piece, 3)
      yield buffer.subarray(3, 3 + piece.length)
      buffer.fill(0x21, 3, 3 + piece.length)
    }
  }
}
