// Plain Errors with a `_tag`: both `instanceof` and `Effect.catchTag` work on them, and they show no Effect type.

/** A snapshot could not be restored. Nothing was changed. */
export class InvalidSnapshot extends Error {
  readonly _tag = "InvalidSnapshot"
  override readonly name = "InvalidSnapshot"
}

/** Stop could not do what was asked, and asked nobody. */
export class StopRefused extends Error {
  readonly _tag = "StopRefused"
  override readonly name = "StopRefused"
}

/** No root or subagent has this id. */
export class UnknownId extends Error {
  readonly _tag = "UnknownId"
  override readonly name = "UnknownId"
  readonly id: string

  constructor(id: string) {
    super(`No root or subagent has the id ${JSON.stringify(id)}.`)
    this.id = id
  }
}

/** The message of anything that was thrown. It never throws. */
export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error)
  } catch {
    return "a value that cannot be shown as text"
  }
}
