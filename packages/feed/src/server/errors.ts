/** The feed could not listen on its port. `code` is the system's, such as `EADDRINUSE`. */
export class ListenFailed extends Error {
  readonly _tag = "ListenFailed"
  override readonly name = "ListenFailed"
  readonly port: number
  readonly code: string

  constructor(port: number, cause: unknown) {
    const code = String(cause instanceof Error && "code" in cause ? cause.code : cause)
    const problem = code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`
    super(`Port ${port} ${problem}. Choose another, or leave it out to get a free one.`, { cause })
    this.port = port
    this.code = code
  }
}

/** The feed could not read its store. `cause` is the store's own error. */
export class SourceFailed extends Error {
  readonly _tag = "SourceFailed"
  override readonly name = "SourceFailed"
}
