import { safeLine } from "@agent-rollcall/feed/internal/display"
import { CommandFailure, hasCode, messageOf } from "../failure.ts"
import { withoutPasswords } from "./sanitise.ts"

const BATCH_LENGTH = 64 * 1024
const WARNING_LENGTH = 2000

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
      hasReaderLeft ||= hasCode(error, "EPIPE") || hasCode(error, "ECONNRESET")
      if (hasReaderLeft && needsReader) reject(new OutputClosed())
      else if (hasReaderLeft || !error) resolve()
      else reject(new CommandFailure(`The output cannot be written: ${messageOf(error)}.`))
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
