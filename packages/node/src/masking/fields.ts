// The fields of a frame, on any provider's wire: what a name tells of its value, and how to list and rewrite them.

import { isRecord } from "@agent-rollcall/core/adapter"

export const isIdField = (name: string): boolean => /(?:^|_)(?:uu)?ids?$|[a-z](?:Ids?|IDs?|Uuids?)$/.test(name)

/** It says what kind of thing its object is. */
export const isKindField = (name: string): boolean =>
  /(?:type|kinds?|status|state|method|role|update|outcome)$/i.test(name)

/** A place in the tree of agents, such as /root/reviewer, which only looks like a file's path. */
export const isAgentPath = (name: string): boolean => /^agent_?path$/i.test(name)

/** Where a text stands in a JSON value. */
export interface TextPlace {
  /** The object that has its field. */
  readonly holder: Readonly<Record<string, unknown>>
  /** The nearest name above that object. */
  readonly holderName: string
  /** Its neighbour in a list. */
  readonly before?: unknown
}

interface Rewriter {
  /** `field` is the nearest name above the text. */
  readonly text: (text: string, field: string, place: TextPlace) => string
  /** `holderName` is the nearest name above its object. */
  readonly name?: (name: string, holderName: string) => string
}

const TOP: TextPlace = { holder: {}, holderName: "" }

/** A copy of a JSON value with other strings. Its shape, numbers and booleans stay. */
export function rewrite(value: unknown, rewriter: Rewriter, field = "", place = TOP): unknown {
  if (typeof value === "string") return rewriter.text(value, field, place)
  if (Array.isArray(value))
    return value.map((each, index) => rewrite(each, rewriter, field, { ...place, before: value[index - 1] }))
  if (!isRecord(value)) return value
  const inside = { holder: value, holderName: field }
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [
      rewriter.name?.(name, field) ?? name,
      rewrite(each, rewriter, name, inside),
    ]),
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
