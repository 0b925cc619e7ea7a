import { Interface } from "node:readline"
import type { Compression } from "./bomb.ts"
import { UnreadableInput } from "./error.ts"
import { gunzip, gunzipWhole } from "./gzip.ts"
import { unzstd } from "./zstd.ts"

/** A file's content: its text, its bytes, or a stream of either. */
export type ReplaySource = AsyncIterable<Uint8Array | string> | Uint8Array | string

type Chunk = Uint8Array | string

const [OPEN_BRACE, QUOTE] = [0x7b, 0x22]
const HEAD_BYTES = 4
const SNIFFED_BYTES = 512
export const SQLITE_HEADER = "SQLite format 3\0"

/** What an input's first bytes, in hex, give away. */
const UNSUPPORTED: ReadonlyArray<readonly [head: RegExp, message: string]> = [
  [/^504b0304/, "The input is a zip archive; unpack it first."],
  [/^(fffe0000|0000feff)/, "The input is UTF-32; convert it to UTF-8."],
]

/** zstd may begin with a frame that is to be skipped. */
const compressionOf = (hex: string): Compression | undefined =>
  hex.startsWith("1f8b") ? "gzip" : /^(28b52ffd|5.2a4d18)/.test(hex) ? "zstd" : undefined

/** `outer` is the compression that these bytes came out of. */
function formOf(bytes: Uint8Array, outer?: Compression): Compression | "utf-8" | "utf-16le" | "utf-16be" {
  if (bytes[0] === OPEN_BRACE && bytes[1] === QUOTE) return "utf-8"
  const hex = Buffer.from(bytes.subarray(0, HEAD_BYTES)).toString("hex")
  const refusal = UNSUPPORTED.find(([pattern]) => pattern.test(hex))
  if (refusal) throw new UnreadableInput("unsupported_format", refusal[1])
  const compression = compressionOf(hex)
  if (compression !== undefined) {
    if (outer === undefined) return compression
    const both = outer === compression ? `${outer} twice` : `${compression} and then ${outer}`
    throw new UnreadableInput("unsupported_format", `The input is compressed with ${both}; decompress it first.`)
  }
  if (/^(fffe|(?!00)..00(?!00)..00)/.test(hex)) return "utf-16le"
  if (/^(feff|00(?!00)..00(?!00))/.test(hex)) return "utf-16be"
  const start = Buffer.from(bytes.subarray(0, SNIFFED_BYTES)).toString("latin1")
  // Only what comes before the first frame is judged: a crash can leave zeros in a good file.
  // oxlint-disable-next-line no-control-regex
  if (/^(?:(?!\{\s*")[^])*?[\0-\x06\x10-\x19]/.test(start)) {
    const what = start.startsWith(SQLITE_HEADER)
      ? "a SQLite database, which is read only from a file of its own that is not compressed"
      : "a binary file, not JSON text"
    throw new UnreadableInput("unsupported_format", `The input is ${what}.`)
  }
  return "utf-8"
}

function decodeBytes(bytes: Uint8Array, outer?: Compression): Chunk {
  const form = formOf(bytes, outer)
  if (form === "gzip") return decodeBytes(gunzipWhole(bytes), form)
  // Its decoder cannot be loaded synchronously.
  if (form === "zstd") {
    throw new UnreadableInput("unsupported_format", "The input is compressed with zstd; decompress it first.")
  }
  return form === "utf-8" ? bytes : new TextDecoder(form).decode(bytes)
}

/** `decode` for an input that is all in memory. */
export function decodeWhole(source: Chunk): Chunk {
  if (typeof source !== "string") return decodeBytes(source)
  if (/^[^\n{]+\.(?:jsonl?|ndjson)(?:\.gz|\.zst)?$/.test(source)) {
    throw new UnreadableInput("unrecognised", "This looks like a path. Pass its content: createReadStream(path).")
  }
  return source
}

/** Makes the first chunk of bytes long enough to tell its form. */
async function* withWholeHead(source: AsyncIterable<Chunk> | Iterable<Chunk>): AsyncGenerator<Chunk> {
  let head: Uint8Array | undefined = new Uint8Array()
  for await (const chunk of source) {
    if (head === undefined) yield chunk
    else if (typeof chunk === "string") {
      if (head.length > 0) yield head
      head = undefined
      yield chunk
    } else {
      const joined: Uint8Array = head.length === 0 ? chunk : Buffer.concat([head, chunk])
      head = joined.length < HEAD_BYTES ? Buffer.from(joined) : undefined
      if (head === undefined) yield joined
    }
  }
  if (head?.length) yield head
}

// Not a closure: each generator function that is made gives its generators a new shape, which slows all who read them.
async function* chain(first: Chunk, rest: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  yield first
  yield* rest
}

async function* decodeChunks(
  source: AsyncIterable<Chunk> | Iterable<Chunk>,
  outer?: Compression,
): AsyncGenerator<Chunk> {
  const rest = withWholeHead(source)
  try {
    const { done, value: first } = await rest.next()
    if (done) return
    const form = typeof first === "string" ? "utf-8" : formOf(first, outer)
    if (form === "utf-8") {
      yield first
      return yield* rest
    }
    if (form === "gzip") return yield* decodeChunks(gunzip(chain(first, rest)), form)
    if (form === "zstd") return yield* decodeChunks(unzstd(chain(first, rest)), form)
    const decoder = new TextDecoder(form)
    for await (const chunk of chain(first, rest)) {
      yield typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true })
    }
  } finally {
    await rest.return(undefined)
  }
}

async function* textOf(source: string | Interface): AsyncGenerator<Chunk> {
  if (typeof source === "string") return yield decodeWhole(source)
  // readline takes the line ends off.
  for await (const line of source) yield `${line}\n`
}

/** Gives the source as chunks of text or of UTF-8, from gzip, zstd and UTF-16 too, and refuses what is not text. */
export const decode = (source: ReplaySource): AsyncGenerator<Chunk> =>
  typeof source === "string" || source instanceof Interface
    ? textOf(source)
    : decodeChunks(source instanceof Uint8Array ? [source] : source)
