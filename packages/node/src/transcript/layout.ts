import type { LineHandlers } from "./lines.ts"
import { findClose, isPlainFrame, MAX_DEPTH, type Nesting, outside } from "./nesting.ts"
import { isEventField, isPunctuation, isTimestamp, withoutColours } from "./prefixes.ts"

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
export function joinFrames(maxBytes: number, { onLine, onTooLong }: LineHandlers) {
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
