// Turns Schemas into outlines, and outlines into the source of guards.

import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import type { Outline } from "../../packages/core/src/generated-shapes.ts"
import { FILTER_NAME } from "../../packages/core/src/shapes.ts"

const KEYWORDS = {
  UnknownKeyword: "unknown",
  UndefinedKeyword: "undefined",
  StringKeyword: "string",
  NumberKeyword: "number",
  BooleanKeyword: "boolean",
  ObjectKeyword: "object",
} as const

const filterOf = ({ ast }: Schema.Schema.Any) => (AST.isRefinement(ast) ? ast.filter : undefined)

const EFFECTS_FILTERS = new Map([
  [filterOf(Schema.NonEmptyString), "isNonEmpty"],
  [filterOf(Schema.NonNegative), "isNonNegative"],
  [filterOf(Schema.NonNegativeInt), "isInt"],
  [filterOf(Schema.JsonNumber), "isFiniteNumber"],
])

/** Effect tries the members of a union in another order if one has a tag, and so would name another field. */
const isTagged = (ast: AST.AST): boolean =>
  (AST.isTypeLiteral(ast) ? ast.propertySignatures : AST.isTupleType(ast) ? ast.elements : []).some(
    ({ type, isOptional }) => AST.isLiteral(type) && !isOptional,
  )

const isPrimitive = (ast: AST.AST): boolean =>
  AST.isRefinement(ast)
    ? isPrimitive(ast.from)
    : AST.isUnion(ast)
      ? ast.types.every(isPrimitive)
      : AST.isLiteral(ast) || AST.isStringKeyword(ast) || AST.isNumberKeyword(ast)

/** Undefined for whatever a guard might judge otherwise than Effect does. */
function outlineOf(ast: AST.AST, add: (part: AST.AST) => number): Outline<number> | undefined {
  const { annotations } = ast
  if (AST.ParseOptionsAnnotationId in annotations || AST.DecodingFallbackAnnotationId in annotations) return undefined
  switch (ast._tag) {
    case "Literal":
      return typeof ast.literal === "bigint" ? undefined : ["literal", ast.literal]
    case "Refinement": {
      const name = annotations[FILTER_NAME] ?? EFFECTS_FILTERS.get(ast.filter)
      return typeof name === "string" && isPrimitive(ast) ? ["filter", add(ast.from), name] : undefined
    }
    case "Union":
      return ast.types.some(isTagged) ? undefined : ["union", ast.types.map(add)]
    case "TupleType": {
      const [rest, ...after] = ast.rest
      if (rest) return ast.elements.length + after.length > 0 ? undefined : ["array", add(rest.type)]
      if (ast.elements.some(({ isOptional }) => isOptional)) return undefined
      return ["tuple", ast.elements.map(({ type }) => add(type))]
    }
    case "TypeLiteral": {
      const [fields, [index, ...others]] = [ast.propertySignatures, ast.indexSignatures]
      if (index) {
        const isPlain = fields.length + others.length === 0 && AST.isStringKeyword(index.parameter)
        return isPlain ? ["record", add(index.type)] : undefined
      }
      if (fields.length === 0 || fields.some(({ name }) => typeof name !== "string")) return undefined
      return ["struct", fields.map(({ name, type, isOptional }) => [String(name), add(type), isOptional])]
    }
    default: {
      const keyword = Object.entries(KEYWORDS).find(([tag]) => tag === ast._tag)
      return keyword && [keyword[1]]
    }
  }
}

/** The outlines of one module's Schemas. Equal parts are listed once, and so share a guard. */
export class Outlines {
  readonly all: Array<Outline<number>> = []
  readonly #positions = new Map<string, number>()

  readonly add = (ast: AST.AST): number => {
    const outline = outlineOf(ast, this.add)
    if (outline === undefined) {
      throw new Error(`No guard can be generated for ${ast}. Use \`filteredBy\` for a filter, or extend outlines.ts.`)
    }
    const key = JSON.stringify(outline)
    const position = this.#positions.get(key) ?? this.all.push(outline) - 1
    this.#positions.set(key, position)
    return position
  }

  /** An expression that tests the variable. It calls `is<position>` for a part that holds other values. */
  test(position: number, variable: string): string {
    const outline = this.all[position] ?? ["unknown"]
    switch (outline[0]) {
      case "unknown":
        return "true"
      case "undefined":
        return `${variable} === undefined`
      case "string":
      case "number":
      case "boolean":
        return `typeof ${variable} === "${outline[0]}"`
      case "object":
        return `Object(${variable}) === ${variable}`
      case "literal":
        return `${variable} === ${JSON.stringify(outline[1])}`
      case "filter":
        return `(${this.test(outline[1], variable)} && ${outline[2]}(${variable}))`
      case "union": {
        const tests = outline[1].map((part) => this.test(part, variable))
        return tests.includes("true") ? "true" : `(${tests.join(" || ")})`
      }
      default:
        return `is${position}(${variable})`
    }
  }

  /** The statements of the guard `is<position>(value)`. Each field is read by its own name, which V8 can inline. */
  statements(position: number): Array<string> {
    const outline = this.all[position]
    const unless = (condition: string) => `if (!(${condition})) return false`
    const record = unless(`typeof value === "object" && value !== null && !Array.isArray(value)`)
    const each = (values: string, part: number) => {
      const test = this.test(part, "each")
      // Rollup would drop the body of a loop that tests nothing, and the next statement would take its place.
      return test === "true" ? [] : [`for (const each of ${values}) ${unless(test)}`]
    }
    const field = ([name, part, isOptional]: readonly [string, number, boolean]) => {
      const [key, test] = [JSON.stringify(name), this.test(part, "field")]
      if (isOptional && test === "true") return []
      const isOwn = `Object.hasOwn(value, ${key})`
      return [`field = value[${key}]`, unless(isOptional ? `${test} || !${isOwn}` : `${test} && ${isOwn}`)]
    }
    switch (outline?.[0]) {
      case "struct":
        return [record, "let field", ...outline[1].flatMap(field)]
      case "record":
        return [record, ...each("Object.values(value)", outline[1])]
      case "array":
        return [unless("Array.isArray(value)"), ...each("value", outline[1])]
      case "tuple":
        return [
          unless(`Array.isArray(value) && value.length === ${outline[1].length}`),
          ...outline[1].map((part, index) => unless(this.test(part, `value[${index}]`))),
        ]
      default:
        return [unless(this.test(position, "value"))]
    }
  }
}
