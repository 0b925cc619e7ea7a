import { statSync } from "node:fs"
import { decode } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import type { LineSplitter } from "../transcript/lines.ts"
import { chunksOf, isMissing, problemWith } from "./disk.ts"
import { otherFormOf } from "./forms.ts"
import type { Reading } from "./reading.ts"
import { splitRows } from "./rows.ts"

/** `isRepeat` marks a row that was given before a restart. */
export type OnTailRow = (tail: Tail, text: string | null, line: number, isRepeat: boolean) => void

const OPEN_BRACE = 0x7b

/** Only plain UTF-8 can be taken up in the middle, and providers add to nothing else. */
async function isPlain(path: string): Promise<boolean> {
  for await (const [first = 0, second = 1] of chunksOf(path)) {
    return second !== 0 && (first === OPEN_BRACE || /[\t\n\r [\xef]/.test(String.fromCharCode(first)))
  }
  return true
}

/** How far one file has been read. The file may grow, move, be compressed or be unpacked. */
export class Tail {
  path: string
  /** The last reading met a fault. */
  hasFailed = false
  readonly #reading: Reading
  readonly #onRow: OnTailRow
  #given = 0
  #size: number | undefined
  #growing: { readonly rows: LineSplitter; offset: number } | undefined

  constructor(reading: Reading, path: string, onRow: OnTailRow) {
    this.#reading = reading
    this.path = path
    this.#onRow = onRow
  }

  /** The next reading begins at the first row. */
  restart(path = this.path): void {
    this.path = path
    this.#size = this.#growing = undefined
    this.hasFailed = false
  }

  isBehind(size: number): boolean {
    return size !== this.#size && !(this.hasFailed && this.#growing)
  }

  /** Reads on, and pauses after each chunk. A fault of the file becomes a problem. */
  async *read(size: number): AsyncGenerator<void> {
    const reading = this.#reading
    this.#size = size
    this.hasFailed = false
    try {
      if (reading.isFollowed && this.#growing === undefined && (await isPlain(this.path))) {
        this.#growing = { rows: this.#splitter(), offset: 0 }
      }
      const growing = this.#growing
      if (growing && size < growing.offset && statSync(this.path).size < growing.offset) {
        throw new UnreadableInput("unrecognised", "This file has become shorter, and is followed no more.")
      }
      const rows = growing?.rows ?? this.#splitter()
      const chunks = reading.chunks(this.path, growing)
      for await (const chunk of growing ? chunks : decode(chunks)) yield rows.write(chunk)
      if (!growing) rows.end()
    } catch (error) {
      const other = isMissing(error) ? otherFormOf(this.path) : undefined
      if (other !== undefined) {
        this.restart(other)
        yield* this.read(0)
      } else if (isMissing(error) && reading.isFollowed) this.#size = undefined
      else {
        reading.onProblem(problemWith(this.path, error))
        this.hasFailed = true
      }
    }
  }

  #splitter(): LineSplitter {
    let count = 0
    return splitRows(this.#reading.rollcall.limits.lineBytes, (text, line) => {
      const isRepeat = ++count <= this.#given
      if (!isRepeat) this.#given = count
      this.#onRow(this, text, line, isRepeat)
    })
  }
}
