import { chunksOf } from "@agent-rollcall/node/internal"
import { statSync } from "node:fs"
import { open } from "node:fs/promises"
import { CommandFailure, messageOf } from "./failure.ts"

export const STDIN = "-"

const PIPE_BYTES = 64 * 1024

export const labelOf = (path: string) => (path === STDIN ? "stdin" : path)

/** Not a stream, whose read ahead would keep the process alive until the writer wrote again. */
async function* readPipe(path: string): AsyncGenerator<Uint8Array> {
  const file = await open(path)
  try {
    const buffer = Buffer.allocUnsafe(PIPE_BYTES)
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, PIPE_BYTES, null)
      if (bytesRead === 0) return
      yield buffer.subarray(0, bytesRead)
    }
  } finally {
    await file.close()
  }
}

/** A path that could not be read. The command goes on with the others. */
export class InputFailure extends CommandFailure {}

/** The bytes of a file or of stdin. A chunk is good only until the next is asked for. */
export async function* readInput(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* path === STDIN ? process.stdin : statSync(path).isFile() ? chunksOf(path) : readPipe(path)
  } catch (error) {
    throw new InputFailure(`The input cannot be read: ${messageOf(error)}.`)
  }
}
