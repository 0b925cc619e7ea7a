// What is redrawn in place on a terminal: the live tree's region, and the progress bar.

import type { ReadProgress } from "@agent-rollcall/node"
import { stripVTControlCharacters } from "node:util"
import { widthOf } from "./style.ts"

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

const QUIET_MS = 500
const FRAME_MS = 100
const CELLS = 24

interface ProgressBar {
  readonly update: (progress: ReadProgress) => void
  /** Makes room for other output. The next update draws the bar again. */
  readonly clear: () => void
}

type Terminal = Pick<NodeJS.WriteStream, "isTTY" | "columns"> & { readonly write: (text: string) => unknown }

const megabytes = (bytes: number) => Math.round(bytes / 1e6)

/** Shows only on a terminal, and only once a read has proved long. */
export function progressBar(stream: Terminal, now = () => performance.now()): ProgressBar {
  let due = stream.isTTY && process.env.TERM !== "dumb" ? now() + QUIET_MS : Infinity
  let isShown = false
  return {
    update({ bytes, totalBytes }) {
      if (now() < due) return
      due = now() + FRAME_MS
      isShown = true
      const bar = "█".repeat(Math.floor((CELLS * bytes) / totalBytes)).padEnd(CELLS, "░")
      const line = `${bar} ${megabytes(bytes)} of ${megabytes(totalBytes)} MB`
      stream.write(`\r\x1b[2K${line.slice(0, (stream.columns || Infinity) - 1)}`)
    },
    clear() {
      if (isShown) stream.write("\r\x1b[2K")
      isShown = false
    },
  }
}
