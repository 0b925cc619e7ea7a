// Reads are synchronous, since a trip to the thread pool costs more than a small file does. `breathe` keeps the app alive.

import { closeSync, constants, openSync, readSync } from "node:fs"
import { setImmediate } from "node:timers/promises"
import { getSystemErrorMap } from "node:util"
import { messageOf } from "@agent-rollcall/core/adapter"
import { UnreadableInput } from "../transcript/error.ts"
import type { PathProblem } from "./options.ts"

const BUSY_MS = 15
/** Small, for a reader that wants only the head. */
const FIRST_CHUNK_BYTES = 8 * 1024
export const CHUNK_BYTES = 256 * 1024

let breathedAt = 0
let spare: Buffer | undefined

/** Lets the event loop turn, if it has not for a while. */
export async function breathe(): Promise<void> {
  if (performance.now() - breathedAt < BUSY_MS) return
  await setImmediate()
  breathedAt = performance.now()
}

/** A file's bytes from `cursor` on, which it moves. A chunk is good only until the next is asked for. */
export async function* chunksOf(
  path: string,
  cursor = { offset: 0 },
  firstBytes = FIRST_CHUNK_BYTES,
): AsyncGenerator<Uint8Array> {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  const buffer = spare ?? Buffer.allocUnsafe(CHUNK_BYTES)
  spare = undefined
  try {
    for (let wanted = firstBytes; ; wanted = Math.min(wanted * 4, CHUNK_BYTES)) {
      const length = readSync(descriptor, buffer, 0, wanted, cursor.offset)
      if (length === 0) return
      cursor.offset += length
      yield buffer.subarray(0, length)
      await breathe()
    }
  } finally {
    spare = buffer
    closeSync(descriptor)
  }
}

const errnoOf = (error: unknown) =>
  error instanceof Error && "errno" in error && typeof error.errno === "number" ? error.errno : undefined

export const isMissing = (error: unknown) =>
  error instanceof Error && "code" in error && (error.code === "ENOENT" || error.code === "ENOTDIR")

/** Throws again what is no fault of the file. */
export function problemWith(path: string, error: unknown): PathProblem {
  if (error instanceof UnreadableInput) return { path, message: error.message }
  const errno = errnoOf(error)
  if (errno === undefined || !(error instanceof Error && "syscall" in error)) throw error
  return { path, message: `This cannot be read: ${getSystemErrorMap().get(errno)?.[1] ?? messageOf(error)}.` }
}
