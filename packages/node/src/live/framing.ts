// How messages are told apart on a pipe: by line ends, or by `Content-Length` headers as in LSP.

import type { DiagnosticCode } from "@agent-rollcall/core"
import { lineTooLong, quoteSafely } from "@agent-rollcall/core/internal"
import { splitLines } from "../transcript/lines.ts"

/** `lines` is one message a line. `content-length` puts a header before each, as LSP does. */
export type Framing = "lines" | "content-length"

export interface MessageHandlers {
  /** Gets each message that is not blank. Its number counts from 1. */
  readonly onMessage: (text: string, number: number) => void
  /** Something was skipped in the place of the message with this number. */
  readonly onProblem: (code: DiagnosticCode, message: string, number: number) => void
}

interface Splitter {
  readonly write: (chunk: Buffer) => void
  readonly end: () => void
}

interface Framer {
  readonly wrap: (text: string) => string
  /** It holds no more than one message of `maxBytes`. */
  readonly split: (maxBytes: number, handlers: MessageHandlers, mask: (text: string) => string) => Splitter
}

const LF = 0x0a
const LONGEST_HEADER = 1024
/** Enough of a line's end to hold a `Content-Length`. */
const TAIL = 64
const HEADER = /^[\w-]+:/
const NAMES_LENGTH = /^content-length:/i
/** Unanchored, since a body has no line end: after a skipped one, the next header is on the same line. */
const LENGTH = /(?<!-)content-length:[ \t]*(\d+)[ \t]*\r?$/i

/** After a fault it passes over all up to the next `Content-Length` line, which cannot occur inside JSON. */
const splitByLength: Framer["split"] = (maxBytes, { onMessage, onProblem }, mask) => {
  let number = 1
  /** The header line so far, one character a byte. */
  let line = ""
  let hasHeaders = false
  let length: number | undefined
  let isSkipping = false
  let body: Array<Buffer> = []
  let missingBytes = 0

  function skip(code: DiagnosticCode, message: string): void {
    if (!isSkipping) onProblem(code, message, number++)
    isSkipping = true
    hasHeaders = false
    length = undefined
  }

  function refuse(header: string): void {
    if (isSkipping) return
    const problem = NAMES_LENGTH.test(header)
      ? "This Content-Length is not a whole number of bytes"
      : `A Content-Length header was expected, not ${quoteSafely(header.slice(0, LONGEST_HEADER), mask)}`
    skip("invalid_frame", `${problem}. All up to the next such header is skipped.`)
  }

  function endHeaders(): void {
    if (length !== undefined) missingBytes = length
    else if (hasHeaders) skip("invalid_frame", "This message has no Content-Length header, and is skipped.")
    if (length === 0) number++
    hasHeaders = false
    length = undefined
  }

  function takeHeader(header: string): void {
    if (header.trim() === "") return endHeaders()
    const digits = LENGTH.exec(header.slice(-TAIL))?.[1]
    if (!HEADER.test(header) || (digits === undefined && NAMES_LENGTH.test(header))) refuse(header)
    if (digits !== undefined) {
      isSkipping = false
      length = Number(digits)
      if (length > maxBytes) {
        skip("line_too_long", `This message of ${digits} bytes is over the limit of ${maxBytes}, and is skipped.`)
      }
    }
    hasHeaders = !isSkipping
  }

  /** Like `readBody`, it gives the offset at which to go on. */
  function readHeader(chunk: Buffer, start: number): number {
    const lineEnd = chunk.indexOf(LF, start)
    line += chunk.toString("latin1", start, lineEnd === -1 ? chunk.length : lineEnd)
    if (line.length > LONGEST_HEADER) {
      refuse(line)
      line = line.slice(-TAIL)
    }
    if (lineEnd === -1) return chunk.length
    takeHeader(line)
    line = ""
    return lineEnd + 1
  }

  function readBody(chunk: Buffer, start: number): number {
    const piece = chunk.subarray(start, start + missingBytes)
    body.push(piece)
    missingBytes -= piece.length
    if (missingBytes === 0) {
      const text = Buffer.concat(body).toString()
      body = []
      if (text.trim() !== "") onMessage(text, number)
      number++
    }
    return start + piece.length
  }

  return {
    write(chunk) {
      for (let at = 0; at < chunk.length;) at = missingBytes > 0 ? readBody(chunk, at) : readHeader(chunk, at)
    },
    end() {
      if (missingBytes > 0) skip("invalid_frame", `The output ended ${missingBytes} bytes before this message did.`)
      else if (hasHeaders || HEADER.test(line)) skip("invalid_frame", "The output ended in this message's headers.")
      else if (line.trim() !== "") refuse(line)
    },
  }
}

const FRAMERS: Record<Framing, Framer> = {
  lines: {
    wrap: (text) => `${text}\n`,
    split: (maxBytes, { onMessage, onProblem }) =>
      splitLines(maxBytes, {
        onLine: onMessage,
        onTooLong: (line) => onProblem("line_too_long", lineTooLong(maxBytes), line),
      }),
  },
  "content-length": {
    wrap: (text) => `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
    split: splitByLength,
  },
}

export function framerOf(framing: Framing = "lines"): Framer {
  if (Object.hasOwn(FRAMERS, framing)) return FRAMERS[framing]
  throw new TypeError(`framing must be "lines" or "content-length", not ${JSON.stringify(framing)}.`)
}

/** Enough of a line's start to tell a header from JSON. */
const TELLING = "content-length:".length
const OPENS_HEADERS = /^content-(?:length|type):/i

/**
 * For one who stands between two programs, and is not told their framing. The first header or JSON decides it, and any
 * chatter before that is given line by line.
 */
export function splitEitherWay(maxBytes: number, handlers: MessageHandlers): Splitter & Pick<Framer, "wrap"> {
  const split = (framing: Framing): Splitter => FRAMERS[framing].split(maxBytes, handlers, String)
  let splitter = split("lines")
  let framing: Framing | undefined
  let held = Buffer.alloc(0)
  let isInChatter = false

  function write(chunk: Buffer): void {
    if (framing !== undefined) return splitter.write(chunk)
    held = Buffer.concat([held, chunk])
    while (held.length > 0) {
      const lineEnd = held.indexOf(LF)
      const start = isInChatter ? "" : held.toString("latin1", 0, TELLING)
      if (OPENS_HEADERS.test(start)) splitter = split((framing = "content-length"))
      else if (start.startsWith("{")) framing = "lines"
      else if (!isInChatter && lineEnd === -1 && held.length < TELLING) return
      isInChatter = lineEnd === -1
      const piece = held.subarray(0, framing !== undefined || isInChatter ? undefined : lineEnd + 1)
      held = held.subarray(piece.length)
      splitter.write(piece)
    }
  }

  return {
    write,
    end() {
      splitter.write(held)
      held = Buffer.alloc(0)
      splitter.end()
    },
    wrap: (text) => framerOf(framing).wrap(text),
  }
}
