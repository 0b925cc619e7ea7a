import { readFileSync } from "node:fs"
import { basename } from "node:path"
import { fileURLToPath } from "node:url"
import { type NumberedEntry, parseEntries } from "@agent-rollcall/core/internal"

/** A recording's path or file URL, or its lines: frames, as text or parsed. */
export type RecordingSource = string | URL | ReadonlyArray<unknown>

/** One line of a recording. Those of the kinds `inbound` and `outbound` have a frame: parsed, unless it is no object. */
export type Step = NumberedEntry & { readonly frame?: unknown }

const isFile = (source: RecordingSource) => typeof source === "string" || source instanceof URL

export const nameOf = (source: RecordingSource): string | undefined =>
  isFile(source) ? basename(source instanceof URL ? fileURLToPath(source) : source) : undefined

export const textOf = (frame: unknown): string => (typeof frame === "string" ? frame : JSON.stringify(frame))

export function readSteps(source: RecordingSource): Array<Step> {
  if (!isFile(source) && !Array.isArray(source)) {
    throw new TypeError("A recording is a path, a file URL, or a list of frames.")
  }
  const content = isFile(source) ? readFileSync(source) : source.map((frame) => textOf(frame).trimEnd()).join("\n")
  const steps = parseEntries(content).filter(({ kind }) => kind !== "header")
  if (steps.length === 0) throw new TypeError(`${nameOf(source) ?? "The recording"} is empty.`)
  return steps
}
