import { closeSync, fstatSync, openSync, writeFileSync, writeSync } from "node:fs"
import type { Gap, GappedLine } from "@agent-rollcall/node/internal/masking"

export interface LineFile {
  readonly write: (line: GappedLine) => void
  /** Writes the lines that wait for a gap. */
  readonly flush: () => void
  readonly close: () => void
  readonly isOpen: () => boolean
}

interface Writer {
  readonly write: (line: GappedLine) => void
  readonly flush?: () => void
}

type Attempt = (action: (descriptor: number) => void) => void

/** So much may wait behind a gap in a pipe. After that, the gap stays masked. */
const HELD_CHARACTERS = 8 << 20

/** A line is written at once, and a gap is filled where it stands. */
function writeInPlace(attempt: Attempt): Writer {
  let size = 0

  function place(part: string | Gap): string {
    const [text, position] = [typeof part === "string" ? part : part.padded(), size]
    if (typeof part !== "string") part.onFilled = () => attempt((file) => writeSync(file, part.padded(), position))
    size += Buffer.byteLength(text)
    return text
  }

  return { write: (line) => attempt((file) => writeFileSync(file, line.map(place).join(""))) }
}

/** A pipe cannot be written twice, so the lines from the first open gap on have to wait. */
function writeInOrder(attempt: Attempt): Writer {
  const held = new Map<number, GappedLine>()
  let [first, characters] = [0, 0]
  const sizeOf = (line: GappedLine) =>
    line.reduce((sum, part) => sum + (typeof part === "string" ? part.length : part.bytes), 0)
  const isReady = (line: GappedLine) => line.every((part) => typeof part === "string" || part.isFilled)

  function release(limit = HELD_CHARACTERS): void {
    for (let line = held.get(first); line && (characters > limit || isReady(line)); line = held.get(first)) {
      held.delete(first++)
      characters -= sizeOf(line)
      const text = line.map((part) => (typeof part === "string" ? part : part.json)).join("")
      attempt((pipe) => writeFileSync(pipe, text))
    }
  }

  return {
    write(line) {
      held.set(first + held.size, line)
      characters += sizeOf(line)
      release()
    },
    flush: () => release(0),
  }
}

/** In a file, each line is with the system before `write` returns, so a crash loses none. The first failure closes it. */
export function openLineFile(path: string | URL, overwrite: boolean, onFailure: (error: unknown) => void): LineFile {
  let descriptor: number | undefined

  function close(): void {
    const open = descriptor
    descriptor = undefined
    if (open !== undefined) closeSync(open)
  }

  function guard(action: () => void): void {
    try {
      action()
    } catch (error) {
      try {
        close()
      } catch {
        // The first failure is the one to tell.
      }
      onFailure(error)
    }
  }

  const attempt: Attempt = (action) => guard(() => descriptor !== undefined && action(descriptor))
  let writer = writeInOrder(attempt)
  guard(() => {
    descriptor = openSync(path, overwrite ? "w" : "wx", 0o600)
    if (fstatSync(descriptor).isFile()) writer = writeInPlace(attempt)
  })
  return {
    write: writer.write,
    flush: () => writer.flush?.(),
    close: () => guard(close),
    isOpen: () => descriptor !== undefined,
  }
}
