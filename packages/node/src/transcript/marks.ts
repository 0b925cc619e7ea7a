// How a store knows the part of an input that it has already taken.

import type { Rollcall } from "@agent-rollcall/core"
import { MARK_BYTES } from "@agent-rollcall/core/internal"
import { createHash, type Hash } from "node:crypto"
import { Interface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import { decode, type ReplaySource } from "./decode.ts"
import { UnreadableInput } from "./error.ts"

interface Stored {
  readonly store: {
    readonly digests: () => Promise<ReadonlyArray<string>>
    readonly root: (id: string) => Promise<{ readonly provider: string } | undefined>
  }
}

export const hasStore = (rollcall: Rollcall): rollcall is Rollcall & Stored => "store" in rollcall

/** Hashes the frames of one file, so that its compression, its encoding and its line ends do not matter. */
export class FrameHash {
  readonly #hash = createHash("sha256")

  /** `text` is null for a line past the limit. */
  add(text: string | null): this {
    this.#hash.update(text ?? "").update("\n")
    return this
  }

  /** Of all frames so far. */
  value(): number {
    return this.#hash.copy().digest().readUIntBE(0, MARK_BYTES)
  }
}

// A store of version 1 has no marks. It knows a recording by the SHA-256 of the whole file, as that was then.

type Chunk = Uint8Array | string

const LF = 0x0a
/** A stream that pauses for this long is live, and is held back no more. */
const PAUSE_MS = 250
const HELD_BYTES = 64 * 1024 * 1024

/** Gives a file's bytes once more. */
export type Reread = () => AsyncIterable<Uint8Array>

/** Empty for a store that was made by this version. */
export async function digestsIn(rollcall: Rollcall): Promise<ReadonlySet<string>> {
  const digests = hasStore(rollcall) ? await rollcall.store.digests() : []
  return new Set(digests.map((digest) => digest.replace(/^open:/, "")))
}

/** How many of the first lines were a whole file that the store has taken. */
export async function knownLinesOf(
  chunks: AsyncIterable<Chunk> | Iterable<Chunk>,
  digests: ReadonlySet<string>,
): Promise<number> {
  if (digests.size === 0) return 0
  const [raw, text] = [createHash("sha256"), createHash("sha256")]
  const isKnown = (hash: Hash) => digests.has(hash.copy().digest("hex"))
  let [lines, known] = [0, 0]

  async function* hashed(): AsyncGenerator<Chunk> {
    for await (const chunk of chunks) {
      raw.update(chunk)
      yield chunk
    }
  }

  try {
    for await (const chunk of decode(hashed())) {
      const bytes = Buffer.from(chunk)
      let start = 0
      for (let end = bytes.indexOf(LF); end !== -1; end = bytes.indexOf(LF, (start = end + 1))) {
        lines++
        // The file may have had no final newline.
        if (isKnown(text.update(bytes.subarray(start, end)))) known = lines
        if (isKnown(text.update("\n"))) known = lines
      }
      text.update(bytes.subarray(start))
    }
  } catch (error) {
    // The real read will meet it too.
    if (!(error instanceof UnreadableInput)) throw error
  }
  return isKnown(raw) || isKnown(text) ? Infinity : known
}

/** The same for an input that may be readable only once. Read it from the `source` that this gives. */
export async function withKnownLines(
  rollcall: Rollcall,
  source: ReplaySource,
  reread: Reread | undefined,
): Promise<{ readonly source: ReplaySource; readonly knownLines: number }> {
  if (typeof source === "string" || source instanceof Uint8Array) {
    return { source, knownLines: await knownLinesOf([source], await digestsIn(rollcall)) }
  }
  // The first read begins at once: until then, a stream's lines and errors would have no listener.
  const iterator = (source instanceof Interface ? decode(source) : source)[Symbol.asyncIterator]()
  const held: Array<Chunk> = []
  let next = iterator.next()
  // A failure is thrown by `all`, in its place.
  const arrival = () => next.catch(() => undefined)
  void arrival()

  async function holdUntilPause(): Promise<Array<Chunk>> {
    for (let bytes = 0, result = await arrival(); result?.done === false && bytes < HELD_BYTES;) {
      held.push(typeof result.value === "string" ? result.value : Buffer.from(result.value))
      bytes += result.value.length
      next = iterator.next()
      result = await Promise.race([arrival(), sleep(PAUSE_MS, undefined, { ref: false })])
    }
    return held
  }

  async function* all(): AsyncGenerator<Chunk> {
    try {
      yield* held.splice(0)
      for (let result = await next; !result.done; result = await iterator.next()) yield result.value
    } finally {
      letGo()
    }
  }

  // Not awaited, since it would wait for a read that is still out.
  const letGo = () => void iterator.return?.().catch(() => {})
  try {
    const digests = await digestsIn(rollcall)
    const knownLines = digests.size === 0 ? 0 : await knownLinesOf(reread?.() ?? (await holdUntilPause()), digests)
    return { source: all(), knownLines }
  } catch (error) {
    letGo()
    throw error
  }
}
