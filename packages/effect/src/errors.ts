// The plain API's errors as Schemas. The services fail with the plain classes, and these know them by their `_tag`, so
// that nothing but Effect is imported at run time.

import type * as Plain from "@agent-rollcall/core"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaTransformation from "effect/SchemaTransformation"

/** The Schema of an error: its `_tag`, `message` and fields go over the wire, and its stack stays behind. */
export type ErrorSchema<E extends Error> = Schema.Codec<
  E,
  E extends unknown ? Omit<E, "name" | "stack" | "cause"> : never
>

const fieldsOf = <const Tag extends string, Fields extends Schema.Struct.Fields>(tag: Tag, fields: Fields) =>
  Schema.Struct({ _tag: Schema.Literal(tag), message: Schema.String, ...fields })

function asError<Wire extends { readonly _tag: string; readonly message: string }>(
  wire: Schema.Codec<Wire> & { readonly fields: { readonly _tag: { readonly literal: Wire["_tag"] } } },
): Schema.Codec<Error & Wire & { readonly name: Wire["_tag"] }, Wire> {
  const name = wire.fields._tag.literal
  // What `instanceof` looks for, in whichever copy of the plain class.
  const mark = Symbol.for(`agent-rollcall/${name}`)
  const decode = (fields: Wire) => Object.assign(new Error(fields.message), fields, { name, [mark]: true })
  const isError = (value: unknown): value is ReturnType<typeof decode> =>
    value instanceof Error && Predicate.isTagged(value, name)
  return wire
    .annotate({ identifier: name })
    .pipe(
      Schema.decodeTo(
        Schema.declare(isError, { expected: name }),
        SchemaTransformation.transform({ decode, encode: (error): Wire => error }),
      ),
    )
}

/** The reader of a Stream fell further behind than `limits.bufferedEvents`. */
export class Lagged extends Schema.TaggedError<Lagged>()("Lagged", { message: Schema.String }) {}

/** `setAppData` kept nothing: the JSON is over `limits.appDataBytes`, or another host runs the thread. */
export class AppDataRefused extends Schema.TaggedError<AppDataRefused>()("AppDataRefused", {
  message: Schema.String,
}) {}

export type UnknownId = Plain.UnknownId
/** No root or subagent has this id. */
export const UnknownId: ErrorSchema<UnknownId> = asError(fieldsOf("UnknownId", { id: Schema.String }))

export type StopRefused = Plain.StopRefused
/** Stop could not do what was asked, and asked nobody. */
export const StopRefused: ErrorSchema<StopRefused> = asError(fieldsOf("StopRefused", {}))

export type SendRefused = Plain.SendRefused
/** The child was not given the text, and the message says why. */
export const SendRefused: ErrorSchema<SendRefused> = asError(fieldsOf("SendRefused", {}))

export type InvalidCursor = Plain.InvalidCursor
/** The cursor is not the `next` of a page of this transcript. */
export const InvalidCursor: ErrorSchema<InvalidCursor> = asError(fieldsOf("InvalidCursor", {}))

export type InvalidSnapshot = Plain.InvalidSnapshot
/** A snapshot could not be restored. Nothing was changed. */
export const InvalidSnapshot: ErrorSchema<InvalidSnapshot> = asError(fieldsOf("InvalidSnapshot", {}))

export type ProviderUnavailable = Plain.ProviderUnavailable
/** The provider's binary could not be started, or its server could not be reached. */
export const ProviderUnavailable: ErrorSchema<ProviderUnavailable> = asError(fieldsOf("ProviderUnavailable", {}))

export type Unauthorized = Plain.Unauthorized
/** The provider refused the token. */
export const Unauthorized: ErrorSchema<Unauthorized> = asError(fieldsOf("Unauthorized", {}))

export type RequestRejected = Plain.RequestRejected
/** The provider answered a request with an error. */
export const RequestRejected: ErrorSchema<RequestRejected> = asError(
  fieldsOf("RequestRejected", { method: Schema.String, code: Schema.NullOr(Schema.Finite) }),
)

export type RequestTimeout = Plain.RequestTimeout
/** The provider did not answer a request in time. */
export const RequestTimeout: ErrorSchema<RequestTimeout> = asError(
  fieldsOf("RequestTimeout", { method: Schema.String }),
)

const ProcessExit = Schema.Struct({
  code: Schema.NullOr(Schema.Int),
  signal: Schema.NullOr(Schema.String),
  wasClosed: Schema.Boolean,
  stderr: Schema.String,
})

export type ConnectionClosed = Plain.ConnectionClosed
/** The process exited, or the connection was closed or lost for good. */
export const ConnectionClosed: ErrorSchema<ConnectionClosed> = asError(
  fieldsOf("ConnectionClosed", { exit: Schema.NullOr(ProcessExit) }),
)

export type ProviderError = Plain.ProviderError
/** All that a live client can fail with. */
export const ProviderError: ErrorSchema<ProviderError> = Schema.Union([
  ProviderUnavailable,
  Unauthorized,
  RequestRejected,
  RequestTimeout,
  ConnectionClosed,
])

// The classes of the rest lie in `agent-rollcall`, which an app need not install, so their types come from the Schemas.

export type SpawnRefused = typeof SpawnRefused.Type
/** Delegation started nothing. */
export const SpawnRefused = asError(
  fieldsOf("SpawnRefused", {
    reason: Schema.Literals([
      "invalid",
      "unknown_role",
      "no_runner",
      "unknown_dependency",
      "cycle",
      "parent_ended",
      "too_deep",
      "too_many",
      "unmeasurable",
      "closed",
    ]),
  }),
)

export type StoreFailed = typeof StoreFailed.Type
/** The database could not be opened, read or written. */
export const StoreFailed = asError(
  fieldsOf("StoreFailed", {
    reason: Schema.Literals([
      "disk_full",
      "locked",
      "connection_lost",
      "corrupt",
      "cannot_open",
      "newer_version",
      "foreign_database",
      "buffer_overflow",
      "closed",
      "query_failed",
    ]),
    isPassing: Schema.Boolean,
  }),
)

export type LeaseLost = typeof LeaseLost.Type
/** This host was silent past its lease, and another has closed its children. */
export const LeaseLost = asError(fieldsOf("LeaseLost", {}))

export type DeleteRefused = typeof DeleteRefused.Type
/** A store did not delete a root, and the message says why. */
export const DeleteRefused = asError(fieldsOf("DeleteRefused", {}))

export type StoreError = typeof StoreError.Type
/** All that a store can fail with. */
export const StoreError = Schema.Union([StoreFailed, LeaseLost])
