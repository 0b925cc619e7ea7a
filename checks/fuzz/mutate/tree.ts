// JSON as it is written. Unlike a parsed value, it can hold a key twice, an odd escape or a number out of range.

import { isRecord, parseJson } from "@agent-rollcall/core/adapter"

export interface Tree {
  /** With its quotes. Null for an element of an array and for the top. */
  key: string | null
  /** A scalar's text, or the opening bracket. */
  text: string
  children: Array<Tree> | null
}

export const leaf = (text: string, key: string | null = null): Tree => ({ key, text, children: null })

function treeOf(value: unknown, key: string | null): Tree {
  if (Array.isArray(value)) return { key, text: "[", children: value.map((each) => treeOf(each, null)) }
  if (!isRecord(value)) return leaf(JSON.stringify(value), key)
  return { key, text: "{", children: Object.entries(value).map(([name, each]) => treeOf(each, JSON.stringify(name))) }
}

/** Undefined for a line that is no JSON object, or that an earlier mutation nested too deep to walk. */
export function readTree(line: string): Tree | undefined {
  const value = /\[{100}|(?:\{"a":){100}/.test(line) ? undefined : parseJson(line)
  return isRecord(value) ? treeOf(value, null) : undefined
}

export function print({ key, text, children }: Tree): string {
  const value = children === null ? text : `${text}${children.map(print).join(",")}${text === "[" ? "]" : "}"}`
  return key === null ? value : `${key}:${value}`
}

/** An escape such as `\u20ac` was parsed to a character that is no byte, so it is escaped again. */
export const printLine = (tree: Tree): string =>
  print(tree).replace(/[\u0100-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)

export interface Place {
  readonly node: Tree
  readonly siblings: Array<Tree>
}

export const placesIn = ({ children }: Tree): Array<Place> =>
  children?.flatMap((node) => [{ node, siblings: children }, ...placesIn(node)]) ?? []
