// Finds the frames in a file: one a line, pretty-printed, in an array, or behind a log's prefixes.

import type { Fields } from "@agent-rollcall/core"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { UnreadableInput } from "./error.ts"
import { type LineHandlers, type LineSink, type LineSplitter, splitLines } from "./lines.ts"

const MAX_DEPTH = 10_000

/** How far into a JSON value a reader is. */
interface Nesting {
  depth: number
  inString: boolean
  escaped: boolean
}

const outside = (): Nesting => ({ depth: 0, inString: false, escaped: false })

/** The index after the bracket that closes the value, or -1 if it goes on past `text`. */
function findClose(nesting: Nesting, text: string, from: number, line: number): number {
  for (let at = from; at < text.length; at++) {
    const char = text[at]
    if (nesting.escaped) nesting.escaped = false
    else if (char === '"') nesting.inString = !nesting.inString
    else if (nesting.inString) nesting.escaped = char === "\\"
    else if (char === "}" || char === "]") {
      if (--nesting.depth === 0) return at + 1
    } else if ((char === "{" || char === "[") && ++nesting.depth > MAX_DEPTH) {
      throw new UnreadableInput("unsupported_format", `Line ${line} has JSON nested more than ${MAX_DEPTH} deep.`)
    }
  }
  return -1
}

/** Whether `text` can pass as one frame without a scan: `{…}`, with no `}{` and too few brackets to be too deep. */
function isPlainFrame(text: string): boolean {
  if (text[0] !== "{" || text[text.length - 1] !== "}") return false
  let opened = 1
  for (let at = text.indexOf("{", 1); at !== -1; at = text.indexOf("{", at + 1)) {
    let before = at - 1
    while (text.charCodeAt(before) <= 0x20) before--
    if (text[before] === "}") return false
    opened++
  }
  if (text.length <= MAX_DEPTH) return true
  for (let at = text.indexOf("["); at !== -1; at = text.indexOf("[", at + 1)) opened++
  return opened <= MAX_DEPTH
}

// What a log puts around its frames.

// oxlint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[\d;?]*[A-Za-z]/g
const STAMP_WORDS =
  /Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M|UTC|GMT|[A-Z]{1,3}T\b|INFO|stdout( F)?|data:/g
const STAMP = /^[\d\s\-+:.,/TZ[\]()|>]*[\s\]:|>Z\d]$/
const LONGEST_STAMP = 80

/** JSON has no raw escape character, so this cannot change a frame. */
const withoutColours = (text: string): string => (text.includes("\x1b") ? text.replace(COLOUR, "") : text)

/** What a server-sent event has beside its data. */
const isEventField = (text: string): boolean => /^(?:event:|id:|retry:|:)/.test(text)

/** What an array has around and between its elements, and the record separator of a JSON text sequence. */
// oxlint-disable-next-line no-control-regex
const isPunctuation = (text: string): boolean => !/[^\s[\],\x1e]/.test(text)

/** Prose is not one: a log message that quotes a frame must not count as that frame. */
const isTimestamp = (text: string): boolean =>
  text.length <= LONGEST_STAMP && /\d/.test(text) && STAMP.test(text.replace(STAMP_WORDS, " "))

// From lines to frames.

/** A frame that goes on past its first line. */
interface OpenFrame {
  readonly line: number
  readonly indent: number
  readonly nesting: Nesting
  /** Null once it is reported as torn or too long. Its other lines are dropped, lest a part pass for a frame. */
  parts: Array<string> | null
  bytes: number
  /** Whether it is printed with no indentation. Its second line tells. */
  flat: boolean | undefined
  lastChar: string
}

const STARTS_AS_JSON = /^[\s[\]{},]*(?:"|$|(?:-?\d[\d.eE+-]*|true|false|null)\s*(?:$|,|\}|\]\s*(?:$|[,\]}])))/

function frameStart(text: string): number {
  const start = text.indexOf("{")
  if (start <= 0) return start
  const prefix = text.slice(0, start)
  return isPunctuation(prefix) || isTimestamp(prefix) ? start : -1
}

function belongsTo(frame: OpenFrame, first: string, indent: number): boolean {
  if (indent > frame.indent || '"}],'.includes(first)) return true
  return frame.flat === true && "[,:".includes(frame.lastChar)
}

/** Finds the frames in lines. What is not a frame is passed on too, for its reader to report. */
function joinFrames(maxBytes: number, { onLine, onTooLong }: LineHandlers) {
  let open: OpenFrame | undefined

  function give(frame: OpenFrame): void {
    if (frame.parts) onLine(frame.parts.join(" "), frame.line)
    frame.parts = null
  }

  function close(): void {
    if (open) give(open)
    open = undefined
  }

  function readFrames(text: string, line: number): void {
    let rest = text
    for (let start = frameStart(rest); start !== -1; start = frameStart(rest)) {
      const nesting = outside()
      const end = findClose(nesting, rest, start, line)
      if (end === -1) {
        const part = rest.slice(start).trimEnd()
        const alone = part === "{"
        const indent = !alone && rest === text && isPunctuation(text.slice(0, start)) ? start : text.search(/\S/)
        const bytes = Buffer.byteLength(part)
        open = { line, indent, nesting, parts: [part], bytes, flat: alone && undefined, lastChar: part.slice(-1) }
        if (nesting.inString) give(open)
        return
      }
      onLine(rest.slice(start, end), line)
      rest = rest.slice(end)
    }
    if (rest.length > MAX_DEPTH && rest[0] === "[") findClose(outside(), rest, 0, line)
    if (!isPunctuation(rest)) onLine(rest, line)
  }

  function extend(frame: OpenFrame, text: string, indent: number, line: number): void {
    frame.flat ??= indent <= frame.indent && text[indent] === '"'
    frame.lastChar = text.trimEnd().slice(-1)
    let end = !frame.flat && indent <= frame.indent && text[indent] === "}" ? indent + 1 : -1
    if (frame.parts) {
      end = findClose(frame.nesting, text, indent, line)
      const part = text.slice(indent, end === -1 ? undefined : end)
      frame.parts.push(part)
      frame.bytes += Buffer.byteLength(part)
      if (frame.bytes > maxBytes) {
        frame.parts = null
        onTooLong(frame.line)
      } else if (frame.nesting.inString) give(frame)
    }
    if (end === -1) return
    close()
    readFrames(" ".repeat(indent) + text.slice(end), line)
  }

  function take(raw: string, line: number): void {
    if (open === undefined && isPlainFrame(raw)) return onLine(raw, line)
    const text = withoutColours(raw).replace(/^data: ?/, "")
    const indent = text.search(/\S/)
    if (indent === -1 || isEventField(text)) return
    if (open) {
      const isJson = STARTS_AS_JSON.test(text)
      if (isJson && belongsTo(open, text.charAt(indent), indent)) return extend(open, text, indent, line)
      // A message from stderr may land in the middle of a pretty-printed frame.
      if (!isJson && open.flat !== undefined && open.parts?.[0] !== "{") close()
      else if (!isJson && !/\{\s*(?:"|$)/.test(text.slice(frameStart(text)))) return onLine(text, line)
      close()
    }
    readFrames(text, line)
  }

  function skip(line: number): void {
    if (open) give(open)
    onTooLong(line)
  }

  return { onLine: take, onTooLong: skip, close }
}

/** Gives the objects of a one-line array as they arrive, so that the limit is on each and not on the line. */
function streamArray(maxBytes: number, line: number, { onLine, onTooLong }: LineHandlers): LineSink {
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

// From chunks to lines.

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
 * Like `splitLines`, for a file in any layout that docs/formats.md lists: `onLine` gets each frame, with the line on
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

/** `text` is null for a row past the limit. */
type OnRow = (text: string | null, line: number) => void

export const splitRows = (lineBytes: number, onRow: OnRow): LineSplitter =>
  splitFrames(lineBytes, { onLine: onRow, onTooLong: (line) => onRow(null, line) })

export interface HeldLine {
  /** Null for a line past the limit. */
  readonly text: string | null
  readonly line: number
}

/** Undefined for text that is not a JSON object. */
export function parseObject(text: string): Fields | undefined {
  const value = parseJson(text)
  return isRecord(value) ? value : undefined
}
