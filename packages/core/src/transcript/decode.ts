import { Interface } from "node:readline"
import { TranscriptError } from "./error.ts"

/** A recording's content: whole, or as a stream of chunks that are cut anywhere. */
export type TranscriptSource = AsyncIterable<Uint8Array | string> | Uint8Array | string

const HEAD_BYTES = 4

/** What an input's first bytes, in hex, give away. */
const UNSUPPORTED: ReadonlyArray<readonly [head: RegExp, message: string]> = [
  [/^1f8b/, "The input is compressed with gzip; decompress it first."],
  [/^28b52ffd/, "The input is compressed with zstd; decompress it first."],
  [/^504b0304/, "The input is a zip archive; unpack it first."],
  [/^(fffe0000|0000feff)/, "The input is UTF-32; convert it to UTF-8."],
  [/^(fffe|feff|(?!00)..00..00|00(?!00)..00)/, "The input is UTF-16; convert it to UTF-8."],
]

function refuseUnsupported(head: Buffer): void {
  const hex = head.toString("hex")
  const refusal = UNSUPPORTED.find(([pattern]) => pattern.test(hex))
  if (refusal) throw new TranscriptError("unsupported_format", refusal[1])
}

/** Refuses what `decode` would. */
export function decodeWhole(source: Uint8Array | string): Uint8Array | string {
  if (typeof source !== "string") refuseUnsupported(Buffer.from(source.subarray(0, HEAD_BYTES)))
  else if (/^[^\n{]+\.(?:jsonl?|ndjson)$/.test(source)) {
    throw new TranscriptError("unrecognised", "This looks like a path. Pass its content: createReadStream(path).")
  }
  return source
}

/** Gives the source as chunks of text or of UTF-8, and refuses bytes that are something else. */
export async function* decode(source: TranscriptSource): AsyncGenerator<Uint8Array | string> {
  if (typeof source === "string") return yield decodeWhole(source)
  if (source instanceof Interface) {
    // readline takes the line ends off.
    for await (const line of source) yield `${line}\n`
    return
  }
  let head = Buffer.alloc(0)
  for await (const chunk of source instanceof Uint8Array ? [source] : source) {
    if (head.length < HEAD_BYTES && typeof chunk !== "string") {
      head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES)])
      if (head.length >= HEAD_BYTES) refuseUnsupported(head)
    }
    yield chunk
  }
  refuseUnsupported(head)
}
