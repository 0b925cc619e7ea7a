// For an adapter that offers a Layer, or reads its frames with Schemas.

import { secretMasker, type Translation } from "@agent-rollcall/core/adapter"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaParser from "effect/SchemaParser"

export { connectedService, scopedClient, tryProvider } from "./client.ts"

/** A field that a provider may leave out or set to null. */
export const nullish = <S extends Schema.Top>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))

/** Far above any real count, and so far below 2^53 that a sum of such counts is still exact. */
const HIGHEST_COUNT = 1e12

/** A number of tokens, steps or calls on a wire. */
export const WireCount: Schema.Codec<number> = Schema.Int.check(
  Schema.isBetween({ minimum: 0, maximum: HIGHEST_COUNT }),
)

/** What a handler returns for a known frame of the wrong shape. */
export class WrongShape {
  readonly problem: string

  constructor(problem: string) {
    this.problem = problem
  }
}

function pathOf(issue: SchemaIssue.Issue | undefined): ReadonlyArray<PropertyKey> {
  if (issue?._tag === "Pointer") return [...issue.path, ...pathOf(issue.issue)]
  return issue?._tag === "Composite" || issue?._tag === "AnyOf" ? pathOf(issue.issues[0]) : []
}

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)

/** Names the first wrong field, and never prints its value, which may be huge or secret. */
function describe(value: unknown, issue: SchemaIssue.Issue): string {
  const path = pathOf(issue)
  const actual = path.reduce<unknown>(
    (parent, key) => (Predicate.hasProperty(parent, key) ? parent[key] : undefined),
    value,
  )
  // The keys of a record come from the input.
  const field = path.length === 0 ? "it" : path.map(String).map(secretMasker([])).join(".")
  return actual === undefined ? `${field} is missing.` : `${field} cannot be this ${kindOf(actual)}.`
}

/** A check that gives back the very value, with its unknown fields, or says what is wrong with it. */
export function shapeChecker<A>(schema: Schema.Codec<A>): (value: unknown) => A | WrongShape {
  const is = Schema.is(schema)
  const parse = SchemaParser.decodeUnknownResult(Schema.toType(schema))
  return (value) =>
    is(value) ? value : Result.getOrElse(parse(value), (issue) => new WrongShape(describe(value, issue)))
}

/** Pairs the Schema of one kind of frame with what to do with it. */
export function shapeHandler<A, Context, Handled>(
  schema: Schema.Codec<A>,
  handle: (value: A, context: Context) => Handled | WrongShape,
): (value: unknown, context: Context) => Handled | WrongShape {
  const check = shapeChecker(schema)
  return (value, context) => {
    const checked = check(value)
    return checked instanceof WrongShape ? checked : handle(checked, context)
  }
}

/** The part of a translation that says why a frame of this kind was not read. */
export const skippedFrame = (kind: string, { problem }: WrongShape): Pick<Translation, "signals" | "problem"> => ({
  signals: [],
  problem: `This ${kind} frame is skipped: ${problem}`,
})
