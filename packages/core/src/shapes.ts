// Helpers for an adapter that reads its frames with Schemas. For the built adapters, generated-shapes.ts stands in.

import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import * as filters from "./filters.ts"
import { isRecord } from "./json.ts"
import { refusal, wrongField, WrongShape } from "./wrong-shape.ts"

export { skippedFrame, WrongShape } from "./wrong-shape.ts"

/** A field that a provider may leave out or set to null. */
export const nullish = <A, I>(schema: Schema.Schema<A, I>): Schema.optional<Schema.NullOr<Schema.Schema<A, I>>> =>
  Schema.optional(Schema.NullOr(schema))

/** The annotation from which the build learns a filter's name. */
export const FILTER_NAME = Symbol.for("rollcall/filterName")

/** A filter that a generated guard can apply too. It must be one that filters.ts exports. */
export function filteredBy<A, B extends A>(
  schema: Schema.Schema<A>,
  filter: (value: A) => value is B,
): Schema.Schema<B, A>
export function filteredBy<A>(schema: Schema.Schema<A>, filter: (value: A) => boolean): Schema.Schema<A>
export function filteredBy<A>(schema: Schema.Schema<A>, filter: (value: A) => boolean): Schema.Schema<A> {
  const name = Object.entries(filters).find(([, each]) => each === filter)?.[0]
  return schema.pipe(Schema.filter((value) => filter(value), { [FILTER_NAME]: name }))
}

/** A number of tokens, steps or calls on a wire. */
export const WireCount: Schema.Schema<number> = filteredBy(Schema.Number, filters.isWireCount)

/** A time that `Date.parse` can read. */
export const Timestamp: Schema.Schema<string> = filteredBy(Schema.String, filters.isTimestamp)

function firstWrongField(error: ParseResult.ParseError): WrongShape {
  const path: Array<PropertyKey> = []
  let issue: ParseResult.ParseIssue | undefined = error.issue
  while (issue?._tag === "Composite" || issue?._tag === "Pointer" || issue?._tag === "Refinement") {
    if (issue._tag === "Pointer") path.push(...[issue.path].flat())
    issue = issue._tag === "Composite" ? [issue.issues].flat()[0] : issue.issue
  }
  return wrongField(path, issue?._tag === "Missing" ? undefined : issue?.actual)
}

/** A check that gives back a copy, without the unknown fields, or says what is wrong with the value. */
export const shapeDecoder =
  <A, I>(schema: Schema.Schema<A, I>) =>
  (value: unknown): A | WrongShape =>
    Either.getOrElse(Schema.decodeUnknownEither(schema)(value), firstWrongField)

/** A check that gives back the very value, with its unknown fields, or says what is wrong with it. */
export function shapeChecker<A>(schema: Schema.Schema<A>): (value: unknown) => A | WrongShape {
  // Built on first use, since most frames of a provider never come in one run.
  let is: ((value: unknown) => value is A) | undefined
  return (value) => {
    is ??= guardOf(schema)
    return is(value) ? value : refusal(shapeDecoder(schema)(value))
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
