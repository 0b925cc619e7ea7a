import { pipeline, Readable } from "node:stream"
import { constants, createGunzip, gunzipSync } from "node:zlib"
import { UnreadableInput } from "./error.ts"

const FREE_MIB = 16
const MAX_RATIO = 250
/** A file that is cut short gives what it has. */
const options = { finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 64 * 1024 }

const allowance = (packedBytes: number) => FREE_MIB * 1024 * 1024 + MAX_RATIO * packedBytes

const bomb = () =>
  new UnreadableInput(
    "unsupported_format",
    `The gzip data grows past the limit of ${FREE_MIB} MiB plus ${MAX_RATIO} times its size; if you trust it, decompress it first.`,
  )

function explained(error: unknown): unknown {
  if (!(error instanceof Error && "code" in error)) return error
  if (error.code === "ERR_BUFFER_TOO_LARGE") return bomb()
  if (!String(error.code).startsWith("Z_")) return error
  return new UnreadableInput("unsupported_format", `The gzip data is damaged: ${error.message}.`)
}

export function gunzipWhole(bytes: Uint8Array): Uint8Array {
  try {
    return gunzipSync(bytes, { ...options, maxOutputLength: Math.min(allowance(bytes.length), 2 ** 31) })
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
  const unpacked = pipeline(Readable.from(copies(), { objectMode: false }), createGunzip(options), () => {})
  let size = 0
  try {
    for await (const chunk of unpacked) {
      size += chunk.length
      if (size > allowance(unpacked.bytesWritten)) throw bomb()
      yield chunk
    }
  } catch (error) {
    throw explained(error)
  }
}
