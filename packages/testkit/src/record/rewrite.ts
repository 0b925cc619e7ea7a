import { isRecord } from "@agent-rollcall/core/adapter"

export interface Rewriter {
  /** `field` is the nearest name above the text, and `holder` the object that has it. */
  readonly text: (text: string, field: string, holder: Readonly<Record<string, unknown>>) => string
  readonly name?: (name: string) => string
}

/** A copy of a JSON value with other strings. Its shape, numbers and booleans stay. */
export function rewrite(value: unknown, rewriter: Rewriter, field = "", holder = {}): unknown {
  if (typeof value === "string") return rewriter.text(value, field, holder)
  if (Array.isArray(value)) return value.map((each) => rewrite(each, rewriter, field, holder))
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [rewriter.name?.(name) ?? name, rewrite(each, rewriter, name, value)]),
  )
}

/** Every field with a plain value, at any depth. A list gives one for each of its elements. */
export function* leavesOf(value: unknown, field = ""): Generator<readonly [name: string, value: unknown]> {
  if (Array.isArray(value)) for (const each of value) yield* leavesOf(each, field)
  else if (isRecord(value)) for (const [name, each] of Object.entries(value)) yield* leavesOf(each, name)
  else yield [field, value]
}
