export type TranscriptProblem = "empty" | "unsupported_format" | "unrecognised" | "unknown_provider"

/** The input as a whole cannot be replayed. One bad line is only a diagnostic. */
export class UnreadableInput extends Error {
  override readonly name = "UnreadableInput"
  readonly reason: TranscriptProblem

  constructor(reason: TranscriptProblem, message: string) {
    super(message)
    this.reason = reason
  }
}
