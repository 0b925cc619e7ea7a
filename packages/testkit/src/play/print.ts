// Failure messages go to a terminal, so whatever a provider wrote is escaped.

import type { Subagent } from "@agent-rollcall/core"
import { isDeepStrictEqual } from "node:util"
import type { PlayStep } from "./steps.ts"

const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu
const FRAME_WIDTH = 240
const DEEPEST_INDENT = 40

export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, "0")}`)

export const printableLines = (text: string): string => text.split("\n").map(printable).join("\n")

export function quote(value: unknown, width = FRAME_WIDTH): string {
  const text = JSON.stringify(value) ?? "nothing"
  return printable(text.length > width ? `${text.slice(0, width)}…` : text)
}

/** As `quote`, but JSON would show a RegExp as {}. */
export function quoteFields(fields: object): string {
  const show = (value: unknown) => (value instanceof RegExp ? printable(String(value)) : quote(value))
  return `{${Object.entries(fields)
    .map(([name, value]) => `${quote(name)}:${show(value)}`)
    .join(",")}}`
}

export function printStep({ kind, line, frame, at, connection, ...rest }: PlayStep, note = ""): string {
  const what = frame === undefined ? `${kind} ${quote(rest)}` : `${kind === "inbound" ? "<" : ">"} ${quote(frame)}`
  return `${String(line).padStart(5)} ${note}${what}`
}

function describe({ id, name, status, waitingOn, cause, inferred, run, usage, result, error }: Subagent): string {
  const reason = waitingOn ?? (inferred ? cause : null)
  const text = error ?? result
  return [
    `${printable(name ?? id)}: ${status}${reason === null ? "" : ` (${reason})`}`,
    ...(run > 1 ? [`run ${run}`] : []),
    `${usage.complete ? "" : "≥"}${usage.inputTokens} in ${usage.outputTokens} out`,
    ...(text === null ? [] : [quote(text, 80)]),
  ].join(", ")
}

/** A line for each child, under its parent. It shows no time, and an id only for a child with no name. */
export function printTree(subagents: ReadonlyArray<Subagent>): string {
  const childrenOf = new Map<string | null, Array<Subagent>>()
  for (const subagent of subagents.toReversed()) {
    const siblings = childrenOf.get(subagent.parentId) ?? []
    siblings.push(subagent)
    childrenOf.set(subagent.parentId, siblings)
  }
  const lines: Array<string> = []
  const stack = (childrenOf.get(null) ?? []).map((subagent) => ({ subagent, depth: 0 }))
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    lines.push("  ".repeat(Math.min(next.depth, DEEPEST_INDENT)) + describe(next.subagent))
    for (const subagent of childrenOf.get(next.subagent.id) ?? []) stack.push({ subagent, depth: next.depth + 1 })
  }
  return lines.length === 0 ? "(no subagents)" : lines.join("\n")
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null

function firstDifference(actual: unknown, expected: unknown, path: ReadonlyArray<string>): string {
  if (isObject(actual) && isObject(expected)) {
    for (const key of new Set([...Object.keys(expected), ...Object.keys(actual)])) {
      const [is, was]: Array<unknown> = [Reflect.get(actual, key), Reflect.get(expected, key)]
      if (!isDeepStrictEqual(is, was)) return firstDifference(is, was, [...path, key])
    }
  }
  return `${printable(path.join("."))} is ${quote(actual)}, not ${quote(expected)}.`
}

/** Throws with the first field that differs. */
export function assertSame(when: string, actual: object, expected: object): void {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`${when}, ${firstDifference(actual, expected, [])}`)
}
