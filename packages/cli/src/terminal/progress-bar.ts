import type { ReadProgress } from "@agent-rollcall/node"

const QUIET_MS = 500
const FRAME_MS = 100
const CELLS = 24

export interface ProgressBar {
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
