// Stands in for shapes.ts in the built adapters and core, where each Schema has become a `Shape` and Effect is not loaded.
// See scripts/build/guards.ts.

import { isRecord } from "./json.ts"
import { refusal, wrongField, type WrongShape } from "./wrong-shape.ts"

export { skippedFrame, WrongShape } from "./wrong-shape.ts"

/** A Schema as data. `Part` is how it refers to the Schemas inside it. */
export type Outline<Part> =
  | readonly [kind: "unknown" | "undefined" | "string" | "number" | "boolean" | "object"]
  | readonly [kind: "literal", value: string | number | boolean | null]
  | readonly [kind: "filter", of: Part, name: string]
  | readonly [kind: "array" | "record", of: Part]
  | readonly [kind: "union" | "tuple", parts: ReadonlyArray<Part>]
  | readonly [kind: "struct", fields: ReadonlyArray<readonly [name: string, of: Part, isOptional: boolean]>]

export interface Shape<A> {
  readonly is: (value: unknown) => value is A
  /** Gives a copy without the unknown fields, as Effect's decoding does, or names the field that it would name. */
  readonly decode: (value: unknown) => A | WrongShape
}

class Mismatch {
  readonly path: Array<string | number> = []
  readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }

  at(key: string | number): this {
    this.path.unshift(key)
    return this
  }
}

type Filters = Readonly<Record<string, (value: unknown) => boolean>>

/** Decodes by one module's outlines, which refer to each other by position. They are parsed when first needed. */
export function decoderOf(json: string, filters: Filters): (position: number, value: unknown) => unknown {
  let outlines: ReadonlyArray<Outline<number>> | undefined

  function list(values: ReadonlyArray<unknown>, partAt: (index: number) => number | undefined): unknown {
    const copy = []
    for (const [index, value] of values.entries()) {
      const decoded = decode(partAt(index) ?? -1, value)
      if (decoded instanceof Mismatch) return decoded.at(index)
      copy.push(decoded)
    }
    return copy
  }

  function struct(value: unknown, fields: ReadonlyArray<readonly [string, number, boolean]>): unknown {
    if (!isRecord(value)) return new Mismatch(value)
    const copy: Record<string, unknown> = {}
    for (const [name, part, isOptional] of fields) {
      const isThere = Object.hasOwn(value, name)
      if (isOptional && !isThere) continue
      const decoded = decode(part, value[name])
      if (decoded instanceof Mismatch) return (isThere ? decoded : new Mismatch(undefined)).at(name)
      copy[name] = decoded
    }
    return copy
  }

  function tuple(value: unknown, parts: ReadonlyArray<number>): unknown {
    if (!Array.isArray(value)) return new Mismatch(value)
    if (value.length === parts.length) return list(value, (index) => parts[index])
    const index = Math.min(value.length, parts.length)
    return new Mismatch(value[index]).at(index)
  }

  function union(value: unknown, parts: ReadonlyArray<number>): unknown {
    let first: Mismatch | undefined
    for (const part of parts) {
      const decoded = decode(part, value)
      if (!(decoded instanceof Mismatch)) return decoded
      first ??= decoded
    }
    return first
  }

  function decode(position: number, value: unknown): unknown {
    const outline = (outlines ??= JSON.parse(json) as ReadonlyArray<Outline<number>>)[position]
    const provided = (isRight: boolean | undefined) => (isRight ? value : new Mismatch(value))
    switch (outline?.[0]) {
      case "unknown":
        return value
      case "object":
        return provided((typeof value === "object" && value !== null) || typeof value === "function")
      case "literal":
        return provided(value === outline[1])
      case "filter":
        return provided(!(decode(outline[1], value) instanceof Mismatch) && filters[outline[2]]?.(value))
      case "array":
        return Array.isArray(value) ? list(value, () => outline[1]) : new Mismatch(value)
      case "record": {
        const names = isRecord(value) ? Object.keys(value) : []
        return struct(
          value,
          names.map((name) => [name, outline[1], false]),
        )
      }
      case "tuple":
        return tuple(value, outline[1])
      case "union":
        return union(value, outline[1])
      case "struct":
        return struct(value, outline[1])
      default:
        return provided(typeof value === outline?.[0])
    }
  }

  return (position, value) => {
    const decoded = decode(position, value)
    return decoded instanceof Mismatch ? wrongField(decoded.path, decoded.value) : decoded
  }
}

export const shapeDecoder = <A>({ decode }: Shape<A>): Shape<A>["decode"] => decode

export const shapeChecker =
  <A>({ is, decode }: Shape<A>) =>
  (value: unknown): A | WrongShape =>
    is(value) ? value : refusal(decode(value))

export const shapeHandler =
  <A, Context, Result>({ is, decode }: Shape<A>, handle: (value: A, context: Context) => Result) =>
  (value: unknown, context: Context): Result | WrongShape =>
    is(value) ? handle(value, context) : refusal(decode(value))
