import { brand } from "@agent-rollcall/core/internal"

/** Why an input cannot be replayed. */
export type UnreadableInputReason = "empty" | "unsupported_format" | "unrecognised" | "unknown_provider"

/** The input as a whole cannot be replayed. One bad line is only a diagnostic. */
export class UnreadableInput extends Error {
  static {
    brand(this, "UnreadableInput")
  }
  readonly _tag = "UnreadableInput"
  override readonly name = "UnreadableInput"
  readonly reason: UnreadableInputReason

  constructor(reason: UnreadableInputReason, message: string) {
    super(message)
    this.reason = reason
  }
}
