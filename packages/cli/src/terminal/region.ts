import { stripVTControlCharacters } from "node:util"
import { widthOf } from "./width.ts"

const USUAL_ROWS = 24

/** Lines at the foot of a terminal that are redrawn in place. */
export class LiveRegion {
  readonly #stream: NodeJS.WriteStream
  #lines: ReadonlyArray<string> = []

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream
  }

  /** The cursor needs a row, and what has scrolled off the top cannot be redrawn. */
  get height(): number {
    return Math.max(1, (this.#stream.rows || USUAL_ROWS) - 1)
  }

  draw(lines: ReadonlyArray<string>): void {
    if (lines.length === this.#lines.length && lines.every((line, index) => line === this.#lines[index])) return
    // A terminal that was made narrower has wrapped the old lines.
    const columns = this.#stream.columns || Infinity
    const rowsOf = (line: string) => Math.max(1, Math.ceil(widthOf(stripVTControlCharacters(line)) / columns))
    const up = this.#lines.reduce((rows, line) => rows + rowsOf(line), 0)
    this.#lines = lines
    // Erasing downwards from the top row would make tmux keep a copy of the screen in its history.
    const rows = lines.map((line) => `\x1b[2K${line}\n`).join("") || "\x1b[2K\n\x1b[J\x1b[A"
    this.#stream.write(`\r${up > 0 ? `\x1b[${up}A` : ""}${rows}${lines.length > 0 ? "\x1b[J" : ""}`)
  }

  clear(): void {
    this.draw([])
  }
}
