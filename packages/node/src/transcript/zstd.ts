import { allowance, bomb } from "./bomb.ts"
import { UnreadableInput } from "./error.ts"

/** The decoder cannot be stopped within a slice, so slices are small. */
const SLICE_BYTES = 2048
/**
 * The decoder does not throw on damage, but gives nothing for ever. On good data it gives nothing at most once for each
 * frame, which has at least 8 bytes, and at either end of a slice.
 */
const MOST_EMPTY_STEPS = SLICE_BYTES / 8 + 2

const damaged = () =>
  new UnreadableInput("unsupported_format", "The zstd data is damaged, or needs a dictionary or a window over 128 MiB.")

const cutShort = () => new UnreadableInput("unsupported_format", "The zstd data is cut short, or damaged at its end.")

async function* slicesOf(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array, undefined> {
  for await (const chunk of chunks) {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) yield bytes.subarray(start, start + SLICE_BYTES)
  }
}

export async function* unzstd(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  const { ZSTDDecoder } = await import("zstddec/stream")
  const decoder = new ZSTDDecoder()
  await decoder.init()

  const slices = slicesOf(chunks)
  let ready: Uint8Array | undefined
  let [packedBytes, size, emptySteps] = [0, 0, 0]

  // The decoder cannot wait for input, so the next slice is fetched before each of its steps.
  function* input(): Generator<Uint8Array> {
    while (ready !== undefined) {
      const slice = ready
      ready = undefined
      packedBytes += slice.length
      emptySteps = 0
      yield slice
    }
  }
  const output = decoder.decodeStreaming(input())

  function step(): Uint8Array | UnreadableInput | undefined {
    try {
      const { done, value } = output.next()
      if (done) return undefined
      return value.length === 0 && ++emptySteps > MOST_EMPTY_STEPS ? damaged() : value
    } catch (error) {
      return error instanceof Error && error.message.startsWith("Incomplete stream") ? cutShort() : damaged()
    }
  }

  try {
    for (;;) {
      ready ??= (await slices.next()).value
      const chunk = step()
      if (chunk === undefined) return
      if (chunk instanceof UnreadableInput) throw chunk
      size += chunk.length
      if (size > allowance(packedBytes)) throw bomb("zstd")
      if (chunk.length > 0) yield chunk
    }
  } finally {
    // The decoder frees its memory only when it runs to the end of its input.
    ready = undefined
    while (step() instanceof Uint8Array);
    await slices.return(undefined)
  }
}
