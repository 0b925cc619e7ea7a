import * as FastCheck from "effect/FastCheck"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { expect, test } from "vitest"
import { guardOf, nullish } from "../src/shapes.ts"

const Pair = Schema.Struct({ a: Schema.String, b: nullish(Schema.NonNegativeInt) })

const SCHEMAS = {
  struct: Pair,
  "required unknown": Schema.Struct({ a: Schema.Unknown, b: Schema.optional(Schema.Unknown) }),
  "exact optional": Schema.Struct({ a: Schema.optionalWith(Schema.Boolean, { exact: true }) }),
  "inherited name": Schema.Struct({ constructor: Schema.optional(Schema.String), length: Schema.Number }),
  nested: Schema.Struct({ a: Schema.Union(Schema.Array(Pair), Schema.NonEmptyString) }),
  literals: Schema.Literal("a", 1, true, null),
  array: Schema.Array(Schema.NullOr(Schema.Number)),
  "non-empty array": Schema.NonEmptyArray(Schema.String),
  tuple: Schema.Tuple(Schema.String, Schema.Number),
  record: Schema.Record({ key: Schema.String, value: Schema.Number }),
  "empty struct": Schema.Struct({}),
  "strict struct": Pair.annotations({ parseOptions: { onExcessProperty: "error" } }),
  "filtered struct": Pair.pipe(Schema.filter((pair) => Object.keys(pair).length === 1)),
}

const leaf = FastCheck.constantFrom("", "a", 0, 1, -1, 0.5, NaN, true, null, undefined)
const key = FastCheck.constantFrom("a", "b", "length", "constructor")
const holding = (inner: FastCheck.Arbitrary<unknown>) =>
  FastCheck.oneof(leaf, FastCheck.array(inner, { maxLength: 2 }), FastCheck.dictionary(key, inner, { maxKeys: 3 }))
const VALUES = [
  ...FastCheck.sample(holding(holding(holding(leaf))), { seed: 1, numRuns: 2000 }),
  ...FastCheck.sample(holding(leaf), { seed: 2, numRuns: 2000 }),
  Object.create({ a: "inherited" }),
]

test.each(Object.entries(SCHEMAS))("a guard answers as its Schema does: %s", (_, schema: Schema.Schema.Any) => {
  const expected = VALUES.map((value) => ParseResult.is(schema)(value))
  expect(new Set(expected)).toEqual(new Set([true, false]))
  expect(VALUES.map(guardOf(Schema.make(schema.ast)))).toEqual(expected)
})
