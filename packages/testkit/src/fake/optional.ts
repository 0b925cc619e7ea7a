// The requests that a live client can do without. A recording that lacks one, as those of an earlier Rollcall do, is
// served as by a provider that refuses it.

import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import type { Difference } from "./compare.ts"

const METHODS = new Set<unknown>(["thread/backgroundTerminals/clean", "thread/loaded/list", "thread/items/list"])

export function isOptional({ method, params }: Fields): boolean {
  const { archived, ancestorThreadId } = fieldsOf(params)
  if (method === "thread/list") return archived === true && ancestorThreadId !== undefined
  return METHODS.has(method)
}

/** The same goes for the capability by which an ACP client asks Cursor for its children. */
export const isOptionalField = ({ path, recorded, sent }: Difference): boolean =>
  path.startsWith("params.clientCapabilities._meta") &&
  recorded === undefined &&
  (path.endsWith("._meta.subagents") || JSON.stringify(sent) === '{"subagents":true}')
