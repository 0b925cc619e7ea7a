// Plain Errors with a `_tag`: both `instanceof` and `Effect.catchTag` work on them, and they show no Effect type.

import { brand } from "./copies.ts"

/** A snapshot could not be restored. Nothing was changed. */
export class InvalidSnapshot extends Error {
  static {
    brand(this, "InvalidSnapshot")
  }
  readonly _tag = "InvalidSnapshot"
  override readonly name = "InvalidSnapshot"
}

/** Stop could not do what was asked, and asked nobody. */
export class StopRefused extends Error {
  static {
    brand(this, "StopRefused")
  }
  readonly _tag = "StopRefused"
  override readonly name = "StopRefused"
}

/** The child was not given the text, and the message says why. */
export class SendRefused extends Error {
  static {
    brand(this, "SendRefused")
  }
  readonly _tag = "SendRefused"
  override readonly name = "SendRefused"
}

/** The cursor is not the `next` of a page of this transcript. */
export class InvalidCursor extends Error {
  static {
    brand(this, "InvalidCursor")
  }
  readonly _tag = "InvalidCursor"
  override readonly name = "InvalidCursor"
}

/** No root or subagent has this id. */
export class UnknownId extends Error {
  static {
    brand(this, "UnknownId")
  }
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

// What can go wrong between Rollcall and a provider. Each message says what to do, and holds no secret.

/** How a provider's process ended. */
export interface ProcessExit {
  readonly code: number | null
  readonly signal: string | null
  /** Whether the app had asked it to go. */
  readonly wasClosed: boolean
  /** The last of its stderr, with secrets masked. */
  readonly stderr: string
}

/** The provider's binary could not be started, or its server could not be reached. */
export class ProviderUnavailable extends Error {
  static {
    brand(this, "ProviderUnavailable")
  }
  readonly _tag = "ProviderUnavailable"
  override readonly name = "ProviderUnavailable"
}

/** The provider refused the token. */
export class Unauthorized extends Error {
  static {
    brand(this, "Unauthorized")
  }
  readonly _tag = "Unauthorized"
  override readonly name = "Unauthorized"
}

/** The provider answered a request with an error. */
export class RequestRejected extends Error {
  static {
    brand(this, "RequestRejected")
  }
  readonly _tag = "RequestRejected"
  override readonly name = "RequestRejected"
  readonly method: string
  readonly code: number | null

  constructor(provider: string, method: string, reason: string, code: number | null = null) {
    super(`${provider} rejected ${method}: ${reason}`)
    this.method = method
    this.code = code
  }
}

/** The provider did not answer a request in time. */
export class RequestTimeout extends Error {
  static {
    brand(this, "RequestTimeout")
  }
  readonly _tag = "RequestTimeout"
  override readonly name = "RequestTimeout"
  readonly method: string

  constructor(provider: string, method: string, ms: number) {
    super(`${provider} did not answer ${method} within ${ms} ms. Check that it runs, or raise requestTimeoutMs.`)
    this.method = method
  }
}

/** The process exited, or the connection was closed or lost for good. */
export class ConnectionClosed extends Error {
  static {
    brand(this, "ConnectionClosed")
  }
  readonly _tag = "ConnectionClosed"
  override readonly name = "ConnectionClosed"
  readonly exit: ProcessExit | null

  constructor(message: string, exit: ProcessExit | null = null) {
    super(message)
    this.exit = exit
  }
}

/** All that a live client can fail with. */
export type ProviderError = ProviderUnavailable | Unauthorized | RequestRejected | RequestTimeout | ConnectionClosed

const CLASSES = [ProviderUnavailable, Unauthorized, RequestRejected, RequestTimeout, ConnectionClosed]

/** Whether something that was thrown is a `ProviderError`. */
export const isProviderError = (error: unknown): error is ProviderError =>
  CLASSES.some((errorClass) => error instanceof errorClass)

/** A wrong value, for a message. A text is quoted, or "5" would look like the number that was asked for. */
export const shown = (value: unknown): string => (typeof value === "string" ? JSON.stringify(value) : String(value))
