import { pipeline, Readable } from "node:stream"
import { constants, createGunzip, gunzipSync } from "node:zlib"
import { allowance, bomb } from "./bomb.ts"
import { UnreadableInput } from "./error.ts"

/** A file that is cut short gives what it has. It is a function, so that the command loads zlib only to use it. */
const options = () => ({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 64 * 1024 })

function explained(error: unknown): unknown {
  if (!(error instanceof Error && "code" in error)) return error
  if (error.code === "ERR_BUFFER_TOO_LARGE") return bomb("gzip")
  if (!String(error.code).startsWith("Z_")) return error
  return new UnreadableInput("unsupported_format", `The gzip data is damaged: ${error.message}.`)
}

export function gunzipWhole(bytes: Uint8Array): Uint8Array {
  try {
    return gunzipSync(bytes, { ...options(), maxOutputLength: Math.min(allowance(bytes.length), 2 ** 31) })
  } catch (error) {
    throw explained(error)
  }
}

export async function* gunzip(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  // zlib reads later, and the source may fill its chunk again.
  async function* copies() {
    for await (const chunk of chunks) yield Buffer.from(chunk)
  }
  // A failure of the source comes out of the loop below.
  const unpacked = pipeline(Readable.from(copies(), { objectMode: false }), createGunzip(options()), () => {})
  let size = 0
  try {
    for await (const chunk of unpacked) {
      size += chunk.length
      if (size > allowance(unpacked.bytesWritten)) throw bomb("gzip")
      yield chunk
    }
  } catch (error) {
    throw explained(error)
  }
  if (size === 0) throw new UnreadableInput("unsupported_format", "The gzip data is empty, or cut short at its start.")
}
