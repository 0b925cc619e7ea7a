import { splitFrames } from "../transcript/frames.ts"
import type { LineSplitter } from "../transcript/lines.ts"

/** `text` is null for a row past the limit. */
export type OnRow = (text: string | null, line: number) => void

export const splitRows = (lineBytes: number, onRow: OnRow): LineSplitter =>
  splitFrames(lineBytes, { onLine: onRow, onTooLong: (line) => onRow(null, line) })
