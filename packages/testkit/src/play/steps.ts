import { type NumberedEntry, parseEntries } from "@agent-rollcall/node/internal"
import { readFileSync } from "node:fs"
import { basename } from "node:path"
import { fileURLToPath } from "node:url"

/**
 * A recording's path, file URL or text, or its lines: frames, as text or parsed. A string is text if it has a line
 * break or is one `{…}`. A file may be in gzip, but not in zstd.
 */
export type RecordingSource = string | URL | ReadonlyArray<unknown>

/** One line of a recording. */
export interface RecordingStep {
  /** `inbound` is a frame from the provider, and `outbound` one from the app. The rest tell of the connection. */
  readonly kind: "inbound" | "outbound" | "header" | "open" | "root" | "signals" | "end" | "invalid"
  readonly line: number
  /** When it was recorded, in epoch milliseconds. */
  readonly at?: number | undefined
  /** Of an `inbound` or `outbound` step. It is parsed, unless it is no object. */
  readonly frame?: unknown
}

/** A `RecordingStep`, with all that is needed to play it. */
export type PlayStep = NumberedEntry & { readonly frame?: unknown }

const LOOKS_LIKE_FRAMES = /\n|^\s*(?:\{.*\}\s*)?$/

const isFile = (source: RecordingSource): source is string | URL =>
  source instanceof URL || (typeof source === "string" && !LOOKS_LIKE_FRAMES.test(source))

export const fileNameOf = (source: RecordingSource): string | undefined =>
  isFile(source) ? basename(source instanceof URL ? fileURLToPath(source) : source) : undefined

export const frameText = (frame: unknown): string => (typeof frame === "string" ? frame : JSON.stringify(frame))

/** The same steps with each frame as text, which an adapter may skim. */
export const asText = (steps: ReadonlyArray<PlayStep>): Array<PlayStep> =>
  steps.map((step) => (step.frame === undefined ? step : { ...step, frame: frameText(step.frame) }))

export function contentOf(source: RecordingSource): string | Uint8Array {
  if (Array.isArray(source)) return source.map((frame) => frameText(frame).trimEnd()).join("\n")
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw new TypeError("A recording is a path, a file URL, its text, or a list of frames.")
  }
  return isFile(source) ? readFileSync(source) : source
}

export function readSteps(source: RecordingSource): Array<PlayStep> {
  const steps = parseEntries(contentOf(source)).filter(({ kind }) => kind !== "header")
  if (steps.length === 0) throw new TypeError(`${fileNameOf(source) ?? "The recording"} is empty.`)
  return steps
}
