// Helpers for an adapter that reads its frames with Schemas.

import * as Either from "effect/Either"
import type * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { guardOf } from "./guard.ts"
import { secretMasker } from "./secrets/mask.ts"
import type { Translation } from "./translation.ts"

/** A field that a provider may leave out or set to null. */
export const nullish = <A, I>(schema: Schema.Schema<A, I>): Schema.optional<Schema.NullOr<Schema.Schema<A, I>>> =>
  Schema.optional(Schema.NullOr(schema))

/** Far above any real count, and so far below 2^53 that a sum of such counts is still exact. */
const HIGHEST_COUNT = 1e12

/** A number of tokens, steps or calls on a wire. */
export const WireCount: Schema.Schema<number> = Schema.Number.pipe(
  Schema.filter((count) => Number.isInteger(count) && count >= 0 && count <= HIGHEST_COUNT),
)

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)

/** Names the first wrong field, and never prints its value, which may be huge or secret. */
export function describeIssue(error: ParseResult.ParseError): string {
  const path: Array<PropertyKey> = []
  let issue: ParseResult.ParseIssue | undefined = error.issue
  while (issue?._tag === "Composite" || issue?._tag === "Pointer" || issue?._tag === "Refinement") {
    if (issue._tag === "Pointer") path.push(...[issue.path].flat())
    issue = issue._tag === "Composite" ? [issue.issues].flat()[0] : issue.issue
  }
  // The keys of a record come from the input.
  const field = path.length === 0 ? "it" : path.map(String).map(secretMasker([])).join(".")
  if (issue?._tag === "Missing" || issue?.actual === undefined) return `${field} is missing.`
  return `${field} cannot be this ${kindOf(issue.actual)}.`
}

/** What a handler returns for a known frame of the wrong shape. */
export class WrongShape {
  readonly problem: string

  constructor(problem: string) {
    this.problem = problem
  }
}

/** A check that gives back the very value, with its unknown fields, or says what is wrong with it. */
export function shapeChecker<A>(schema: Schema.Schema<A>): (value: unknown) => A | WrongShape {
  // Built on first use, since most frames of a provider never come in one run.
  let is: ((value: unknown) => value is A) | undefined
  return (value) => {
    is ??= guardOf(schema)
    if (is(value)) return value
    const failure = Either.flip(Schema.decodeUnknownEither(schema)(value))
    return new WrongShape(Either.match(failure, { onRight: describeIssue, onLeft: () => "it has the wrong shape." }))
  }
}

/** Pairs the Schema of one kind of frame with what to do with it. */
export function shapeHandler<A, Context, Result>(
  schema: Schema.Schema<A>,
  handle: (value: A, context: Context) => Result | WrongShape,
): (value: unknown, context: Context) => Result | WrongShape {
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
