import { type LineHandlers, type LineSplitter, splitLines } from "./lines.ts"

/** Splits a file into frames. */
export const splitFrames = (maxBytes: number, handlers: LineHandlers): LineSplitter => splitLines(maxBytes, handlers)
