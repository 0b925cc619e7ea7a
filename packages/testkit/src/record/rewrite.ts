import { isRecord } from "@agent-rollcall/core/adapter"

export interface Rewriter {
  /** `field` is the nearest name above the text, `holder` the object that has it, and `before` its neighbour in a list. */
  readonly text: (text: string, field: string, holder: Readonly<Record<string, unknown>>, before: unknown) => string
  readonly name?: (name: string) => string
}

/** A copy of a JSON value with other strings. Its shape, numbers and booleans stay. */
export function rewrite(value: unknown, rewriter: Rewriter, field = "", holder = {}, before?: unknown): unknown {
  if (typeof value === "string") return rewriter.text(value, field, holder, before)
  if (Array.isArray(value)) return value.map((each, index) => rewrite(each, rewriter, field, holder, value[index - 1]))
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [rewriter.name?.(name) ?? name, rewrite(each, rewriter, name, value)]),
  )
}

export type Leaf = readonly [name: string, value: unknown]

/** Every field with a plain value, at any depth. A list gives one for each of its elements. */
export function leavesOf(value: unknown, field = "", leaves: Array<Leaf> = []): Array<Leaf> {
  if (Array.isArray(value)) for (const each of value) leavesOf(each, field, leaves)
  else if (isRecord(value)) for (const [name, each] of Object.entries(value)) leavesOf(each, name, leaves)
  else leaves.push([field, value])
  return leaves
}
