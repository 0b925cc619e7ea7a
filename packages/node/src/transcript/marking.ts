import { createHash } from "node:crypto"
import type { Rollcall } from "@agent-rollcall/core"
import { MARK_BYTES } from "@agent-rollcall/core/internal"

interface Stored {
  readonly store: { readonly digests: () => Promise<ReadonlyArray<string>> }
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
