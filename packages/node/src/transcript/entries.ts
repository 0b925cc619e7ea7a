// A line of a recording as an entry. A recorder wraps its frames in an envelope: Rollcall's own, or T3 Code's.

import {
  defaultLimits,
  type DiagnosticCode,
  type ExitStatus,
  type Fields,
  type TappedConnection,
  type Traffic,
} from "@agent-rollcall/core"
import { fieldsOf, isRecord, type Signal } from "@agent-rollcall/core/adapter"
import { quoteSafely } from "@agent-rollcall/core/internal"
import { decodeWhole } from "./decode.ts"
import { UnreadableInput } from "./error.ts"
import { type HeldLine, parseObject, splitRows } from "./frames.ts"

export const RECORDING_VERSION = 1

type Content =
  | Traffic
  | { readonly kind: "header"; readonly provider?: string | undefined }
  | ({ readonly kind: "open" } & TappedConnection)
  | { readonly kind: "invalid"; readonly code: DiagnosticCode; readonly message: string }

/** One line of a recording. A `frame` is an object, or else the text of a line that holds none. */
export type RecordingEntry = Content & {
  /** Which process or socket, where a recording has several. */
  readonly connection?: number | undefined
  /** When it was recorded, in epoch milliseconds. */
  readonly at?: number | undefined
}

const invalid = (message: string): Content => ({ kind: "invalid", code: "invalid_frame", message })
const textIn = (value: unknown) => (typeof value === "string" ? value : undefined)
const numberIn = (value: unknown) => (typeof value === "number" && Number.isFinite(value) ? value : undefined)

/** The connection checks each of them, as it does an adapter's. */
const areSignals = (value: unknown): value is ReadonlyArray<Signal> => Array.isArray(value)

function exitIn(value: unknown): ExitStatus | undefined {
  if (!isRecord(value)) return undefined
  return {
    code: numberIn(value.code) ?? null,
    signal: textIn(value.signal) ?? null,
    wasClosed: value.wasClosed === true,
  }
}

function withVerdict(signals: ReadonlyArray<Signal>, { threadId, status, detail, by, taskId }: Fields): Content {
  if (typeof threadId !== "string" || (status !== "asked" && status !== "refused" && status !== "unconfirmed")) {
    return invalid("The stop of this entry has no threadId, or no valid status.")
  }
  if ((by !== undefined && by !== "app" && by !== "guard") || (taskId !== undefined && typeof taskId !== "string")) {
    return invalid("The stop of this entry has a `by` or a `taskId` that is not valid.")
  }
  return { kind: "signals", signals, stop: { threadId, status, detail: textIn(detail), by, taskId } }
}

function checkVersion(version: unknown): void {
  if (version === RECORDING_VERSION) return
  const message =
    typeof version === "number" && version > RECORDING_VERSION
      ? `This recording has format version ${version}, and this release reads up to ${RECORDING_VERSION}; upgrade agent-rollcall.`
      : `This recording's header has no valid format version: ${typeof version === "number" ? version : "it is no number"}.`
  throw new UnreadableInput("unsupported_format", message)
}

function ownContent(kind: string, line: Fields): Content {
  const { frame, text, threadId, signals, cause } = line
  switch (kind) {
    case "recording":
      checkVersion(line.version)
      return { kind: "header", provider: textIn(line.provider) }
    case "open":
      return { kind, provider: textIn(line.provider), prefix: textIn(line.prefix), rootId: textIn(line.rootId) }
    case "inbound":
    case "outbound":
      if (isRecord(frame)) return { kind, frame }
      return typeof text === "string" ? { kind, frame: text } : invalid(`The ${kind} entry has no frame and no text.`)
    case "root":
      if (typeof threadId !== "string") return invalid("The root entry has no threadId.")
      return { kind, threadId, rootId: textIn(line.rootId) }
    case "signals":
      if (!areSignals(signals)) return invalid("The signals entry has no list of signals.")
      return line.stop === undefined ? { kind, signals } : withVerdict(signals, fieldsOf(line.stop))
    case "end":
      if (cause !== "process_exited" && cause !== "connection_lost") return invalid("The end entry has no valid cause.")
      return { kind, cause, detail: textIn(line.detail), exit: exitIn(line.exit) }
    default:
      return invalid(`A recording has no entry of the kind ${quoteSafely(kind)}.`)
  }
}

/** Undefined for a line with no envelope, such as a bare frame. Throws `UnreadableInput` for a newer format. */
export function unwrap(line: Fields): RecordingEntry | undefined {
  const { rollcall, type, frame } = line
  if (typeof rollcall === "string") {
    return { ...ownContent(rollcall, line), connection: numberIn(line.connection), at: numberIn(line.at) }
  }
  switch (type) {
    case "emit_inbound":
    case "expect_outbound":
      if (!isRecord(frame)) return invalid(`The ${type} entry has no frame object.`)
      return { kind: type === "emit_inbound" ? "inbound" : "outbound", frame }
    case "runtime_exit":
      return { kind: "end", cause: "process_exited" }
    case "transcript_start":
      return { kind: "header" }
    default:
      return undefined
  }
}

export type NumberedEntry = RecordingEntry & { readonly line: number }

/** `text` is null for a line past the limit. */
export function entryOf(text: string | null, lineBytes: number): RecordingEntry {
  if (text === null) {
    const message = `The line is longer than the limit of ${lineBytes} bytes, and was skipped.`
    return { kind: "invalid", code: "line_too_long", message }
  }
  const value = parseObject(text)
  return (value && unwrap(value)) ?? { kind: "inbound", frame: value ?? text }
}

function linesOf(source: string | Uint8Array): Array<HeldLine> {
  const lines: Array<HeldLine> = []
  const splitter = splitRows(defaultLimits.lineBytes, (text, line) => void lines.push({ text, line }))
  splitter.write(decodeWhole(source))
  splitter.end()
  return lines
}

const numbered = ({ text, line }: HeldLine): NumberedEntry => ({ ...entryOf(text, defaultLimits.lineBytes), line })

/** The entries of a whole recording, of whatever provider. Throws `UnreadableInput`. */
export const parseEntries = (source: string | Uint8Array): Array<NumberedEntry> => linesOf(source).map(numbered)
