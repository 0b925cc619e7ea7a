// All that the command writes to stdout and stderr, made safe for a terminal.

import type { Rollcall } from "@agent-rollcall/core"
import { safeLine, tellsOfMissingChild } from "@agent-rollcall/feed/internal/display"
import { CommandFailure, hasCode, plainMessageOf } from "../failure.ts"

/** What `JSON.stringify` leaves raw. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]/gu

/** JSON that parses to the same value, with every control character escaped. */
export const safeJson = (value: unknown): string =>
  JSON.stringify(value ?? null).replace(RAW_IN_JSON, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** A database's URL may be typed where a path or a word belongs, and then be quoted in an error. */
const withoutPasswords = (text: string): string =>
  text.replace(/(\bpostgres(?:ql)?:\/\/[^:/\s]*:)\S*@/gi, "$1***@").replace(/([?&]password=)[^&\s]*/gi, "$1***")

const BATCH_LENGTH = 64 * 1024
const WARNING_LENGTH = 2000

/** The last is Windows'. */
const READER_LEFT = ["EPIPE", "ECONNRESET", "EOF"]

/** The reader has left, as `head` does. That is no failure. */
export class OutputClosed extends Error {}

// A failed write also reaches its callback. With no listener, Node would crash on it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

let needsReader = true
let hasReaderLeft = false

/** For a command that also writes a store or a file: it finishes that, though nobody reads its output. */
export function outliveReader(): void {
  needsReader = false
}

function write(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) => {
      hasReaderLeft ||= READER_LEFT.some((code) => hasCode(error, code))
      if (hasReaderLeft && needsReader) reject(new OutputClosed())
      else if (hasReaderLeft || !error) resolve()
      else reject(new CommandFailure(`The output cannot be written: ${plainMessageOf(error)}.`))
    })
  })
}

/** Writes to stdout, and takes lines no faster than the reader does. */
export async function print(lines: Iterable<string>): Promise<void> {
  let batch = ""
  for (const line of lines) {
    batch += `${line}\n`
    if (batch.length < BATCH_LENGTH) continue
    await write(batch)
    batch = ""
  }
  if (batch !== "") await write(batch)
}

/** Writes one line to stderr. The text may quote a provider. */
export function warn(message: string): void {
  const text = withoutPasswords(message)
  process.stderr.write(`${safeLine(text.length > WARNING_LENGTH ? `${text.slice(0, WARNING_LENGTH)}…` : text)}\n`)
}

const SHOWN = 20

/** Prints the first diagnostics as `label:line: message`. The returned function stops that, and counts the rest. */
export function printDiagnostics(rollcall: Rollcall, label: string, note = warn, fileNow = () => label): () => void {
  const counts = { ofChildren: 0, others: 0 }
  let hidden = 0
  const unsubscribe = rollcall.onDiagnostic(({ code, file, line, message }) => {
    if (code === "store_failed") return // The command ends with it.
    if (code === "unpriced_spend") return // `run` says it in the terms of its flags.
    if (code === "text_not_forwarded") return // It is advice for an app. A transcript says itself that it is not whole.
    // A missing child is told of last, and must not be crowded out by a file's many damaged lines.
    if (++counts[tellsOfMissingChild(code) ? "ofChildren" : "others"] > SHOWN) hidden++
    else note(`${file ?? fileNow()}${line === null ? "" : `:${line}`}: ${message}`)
  })
  return () => {
    unsubscribe()
    if (hidden > 0) note(`${label}: ${hidden} more not shown, of ${counts.ofChildren + counts.others} diagnostics.`)
  }
}
