// `ParseResult.is` builds a copy of each value that it checks, which costs as much as parsing the frame did.

import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { isRecord } from "./json.ts"

type Guard = (value: unknown) => boolean

const isAnything: Guard = () => true
const isString: Guard = (value) => typeof value === "string"
const isNumber: Guard = (value) => typeof value === "number"
const isBoolean: Guard = (value) => typeof value === "boolean"

const isNull = (ast: AST.AST): boolean => ast._tag === "Literal" && ast.literal === null

const hasOwnRules = ({ annotations }: AST.AST): boolean =>
  AST.ParseOptionsAnnotationId in annotations || AST.DecodingFallbackAnnotationId in annotations

function ofUnion({ types }: AST.Union): Guard {
  const takesNull = types.some(isNull)
  const takesUndefined = types.some(AST.isUndefinedKeyword)
  const guards = types.filter((type) => !isNull(type) && !AST.isUndefinedKeyword(type)).map(compile)
  return (value) => {
    if ((value === undefined && takesUndefined) || (value === null && takesNull)) return true
    for (const guard of guards) if (guard(value)) return true
    return false
  }
}

function ofStruct({ propertySignatures, indexSignatures }: AST.TypeLiteral): Guard | undefined {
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

function ofArray({ elements, rest: [element, ...after] }: AST.TupleType): Guard | undefined {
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

function ofRefinement(ast: AST.Refinement): Guard | undefined {
  if (!isPrimitive(ast)) return undefined
  const guard = compile(ast.from)
  return (value) => guard(value) && Option.isNone(ast.filter(value, AST.defaultParseOption, ast))
}

/** Undefined for the kinds that are rare on a wire. */
function byHand(ast: AST.AST): Guard | undefined {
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

const compile = (ast: AST.AST): Guard =>
  (hasOwnRules(ast) ? undefined : byHand(ast)) ?? ParseResult.is(Schema.make(ast))

/** Answers as `ParseResult.is` does, with no allocation for the common kinds of Schema. */
export function guardOf<A>(schema: Schema.Schema<A>): (value: unknown) => value is A {
  const guard = compile(AST.typeAST(schema.ast))
  return (value): value is A => guard(value)
}
