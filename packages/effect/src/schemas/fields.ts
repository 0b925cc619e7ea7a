// What the Schemas of the model are built from.

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Types from "effect/Types"

/** Names a Schema for JSON Schema and for messages. It compiles only if the Schema's type equals `A`. */
export const named =
  <A>(identifier: string) =>
  <S extends Schema.Top>(
    schema: S & Types.EqualsWith<Types.Simplify<S["Type"]>, Types.Simplify<A>, unknown, never>,
  ): S["Rebuild"] =>
    schema.annotate({ identifier })

/**
 * A field that a stored record may be too old to have, and that then decodes as `blank`. It is always encoded, so the
 * encoded type stays the plain one.
 */
export const later = <A>(schema: Schema.Codec<A>, blank: NoInfer<A>): Schema.Codec<A> =>
  Schema.make(Schema.withDecodingDefaultKey<Schema.Codec<A>>(Effect.succeed(blank))(schema).ast)

export const Text = Schema.NullOr(Schema.String)
export const Strings = Schema.Array(Schema.String)
export const Amount = Schema.NullOr(Schema.Finite)

/** What every Stream of changes begins with, and goes on from after its reader has lagged. */
export const viewFields = { type: Schema.Literal("view"), missedEvents: Schema.Boolean }

export const Forgotten = Schema.Struct({ type: Schema.Literal("forgotten"), rootId: Schema.String })
