// Helpers for an adapter that reads its frames with Schemas.

import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import type { Translation } from "./adapter-contract.ts"
import { isRecord } from "./json.ts"
import { secretMasker } from "./secrets/mask.ts"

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

// ---- `ParseResult.is` builds a copy of each value that it checks, which costs as much as parsing the frame did.

type Predicate = (value: unknown) => boolean

const isAnything: Predicate = () => true
const isString: Predicate = (value) => typeof value === "string"
const isNumber: Predicate = (value) => typeof value === "number"
const isBoolean: Predicate = (value) => typeof value === "boolean"

const isNull = (ast: AST.AST): boolean => ast._tag === "Literal" && ast.literal === null

const hasOwnRules = ({ annotations }: AST.AST): boolean =>
  AST.ParseOptionsAnnotationId in annotations || AST.DecodingFallbackAnnotationId in annotations

function ofUnion({ types }: AST.Union): Predicate {
  const takesNull = types.some(isNull)
  const takesUndefined = types.some(AST.isUndefinedKeyword)
  const guards = types.filter((type) => !isNull(type) && !AST.isUndefinedKeyword(type)).map(compile)
  return (value) => {
    if ((value === undefined && takesUndefined) || (value === null && takesNull)) return true
    for (const guard of guards) if (guard(value)) return true
    return false
  }
}

function ofStruct({ propertySignatures, indexSignatures }: AST.TypeLiteral): Predicate | undefined {
  if (propertySignatures.length === 0 || indexSignatures.length > 0) return undefined
  const fields = propertySignatures
    .map(({ name, isOptional, type }) => ({ name, isOptional, guard: compile(type) }))
    .filter(({ isOptional, guard }) => !isOptional || guard !== isAnything)
  return (value) => {
    if (!isRecord(value)) return false
    const struct: Readonly<Record<PropertyKey, unknown>> = value
    for (const { name, isOptional, guard } of fields) {
      if (!(Object.hasOwn(struct, name) ? guard(struct[name]) : isOptional)) return false
    }
    return true
  }
}

function ofArray({ elements, rest: [element, ...after] }: AST.TupleType): Predicate | undefined {
  if (element === undefined || elements.length + after.length > 0) return undefined
  const guard = compile(element.type)
  return (value) => {
    if (!Array.isArray(value)) return false
    for (const each of value) if (!guard(each)) return false
    return true
  }
}

/** A filter of anything else sees Schema's copy, without the unknown fields. */
const isPrimitive = (ast: AST.AST): boolean =>
  ast._tag === "Refinement" ? isPrimitive(ast.from) : ast._tag === "StringKeyword" || ast._tag === "NumberKeyword"

function ofRefinement(ast: AST.Refinement): Predicate | undefined {
  if (!isPrimitive(ast)) return undefined
  const guard = compile(ast.from)
  return (value) => guard(value) && Option.isNone(ast.filter(value, AST.defaultParseOption, ast))
}

/** Undefined for the kinds that are rare on a wire. */
function byHand(ast: AST.AST): Predicate | undefined {
  switch (ast._tag) {
    case "UnknownKeyword":
      return isAnything
    case "StringKeyword":
      return isString
    case "NumberKeyword":
      return isNumber
    case "BooleanKeyword":
      return isBoolean
    case "Literal":
      return (value) => value === ast.literal
    case "Union":
      return ofUnion(ast)
    case "TypeLiteral":
      return ofStruct(ast)
    case "TupleType":
      return ofArray(ast)
    case "Refinement":
      return ofRefinement(ast)
    default:
      return undefined
  }
}

const compile = (ast: AST.AST): Predicate =>
  (hasOwnRules(ast) ? undefined : byHand(ast)) ?? ParseResult.is(Schema.make(ast))

/** Answers as `ParseResult.is` does, with no allocation for the common kinds of Schema. */
export function guardOf<A>(schema: Schema.Schema<A>): (value: unknown) => value is A {
  const guard = compile(AST.typeAST(schema.ast))
  return (value): value is A => guard(value)
}
