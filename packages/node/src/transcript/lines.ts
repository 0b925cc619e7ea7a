const LF = 0x0a
const CR = 0x0d
const HEAD_BYTES = 32
const BOM = 0xfeff
const OPEN_BRACE = 0x7b

export interface LineHandlers {
  /** Gets each line that is not blank, with no line end and no BOM. Numbers count from 1, blank lines included. */
  readonly onLine: (text: string, line: number) => void
  /** Called in place of `onLine`, as soon as a line passes the limit. */
  readonly onTooLong: (line: number) => void
}

export interface LineSplitter {
  /** Keeps no reference to `chunk`, so the caller may fill it again. */
  readonly write: (chunk: Uint8Array | string) => void
  /** Gives the last line, if it had no line end. */
  readonly end: () => void
}

export interface LineSink {
  readonly write: (piece: Buffer) => void
  readonly end: () => void
}

/** Takes over a line that is longer than `afterBytes`, if it wants one that starts with `head`. */
interface LongLines {
  readonly afterBytes: number
  readonly open: (head: string, line: number) => LineSink | undefined
}

/** Splits UTF-8 into lines, wherever the chunks were cut. It holds no more than one line of `maxBytes`. */
export function splitLines(maxBytes: number, { onLine, onTooLong }: LineHandlers, long?: LongLines): LineSplitter {
  const longBytes = long?.afterBytes ?? Infinity
  let sink: LineSink | undefined
  let line = 1
  let held: Array<Buffer> = []
  let heldBytes = 0
  let skipping = false
  let halfSurrogate = ""

  // Each line is decoded by itself: a slice of a decoded chunk would keep the whole chunk alive.
  function emit(bytes: Buffer, start: number, lineEnd: number): void {
    const end = lineEnd > start && bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd
    if (end - start > maxBytes) return onTooLong(line)
    const text = bytes.toString(undefined, start, end)
    const first = text.charCodeAt(0)
    // Any line may have a BOM, since files get concatenated.
    if (first === OPEN_BRACE || text.trim() !== "") onLine(first === BOM ? text.slice(1) : text, line)
  }

  function hold(piece: Buffer): void {
    if (skipping || piece.length === 0) return
    const wasShort = heldBytes <= longBytes
    heldBytes += piece.length
    if (wasShort && heldBytes > longBytes) {
      sink = long?.open(Buffer.concat([...held, piece], HEAD_BYTES).toString(), line)
      if (sink) for (const earlier of held.splice(0)) sink.write(earlier)
    }
    if (sink) return sink.write(piece)
    // One byte over may yet turn out to be the CR of a CRLF.
    if (heldBytes <= maxBytes + 1) {
      held.push(Buffer.from(piece))
      return
    }
    held = []
    skipping = true
    onTooLong(line)
  }

  function finishHeld(): void {
    sink?.end()
    sink = undefined
    const whole = Buffer.concat(held)
    held = []
    heldBytes = 0
    skipping = false
    emit(whole, 0, whole.length)
    line++
  }

  function writeBytes(bytes: Buffer): void {
    let start = 0
    for (let end = bytes.indexOf(LF); end !== -1; end = bytes.indexOf(LF, start)) {
      if (heldBytes > 0 || (end - start > longBytes && bytes[start] !== OPEN_BRACE)) {
        hold(bytes.subarray(start, end))
        finishHeld()
      } else {
        emit(bytes, start, end)
        line++
      }
      start = end + 1
    }
    hold(bytes.subarray(start))
  }

  function writeText(chunk: string): void {
    const text = halfSurrogate + chunk
    const last = text.charCodeAt(text.length - 1)
    const whole = last >= 0xd800 && last <= 0xdbff ? text.length - 1 : text.length
    halfSurrogate = text.slice(whole)
    writeBytes(Buffer.from(text.slice(0, whole)))
  }

  return {
    write(chunk) {
      if (typeof chunk === "string") writeText(chunk)
      else writeBytes(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength))
    },
    end() {
      hold(Buffer.from(halfSurrogate))
      halfSurrogate = ""
      if (heldBytes > 0) finishHeld()
    },
  }
}
