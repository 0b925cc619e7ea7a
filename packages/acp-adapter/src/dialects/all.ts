import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import type { Dialect } from "../context.ts"
import type { AcpDialect } from "../dialect.ts"
import { claude } from "./claude.ts"
import { copilot } from "./copilot.ts"
import { cursor } from "./cursor.ts"
import { gemini } from "./gemini.ts"
import { grok } from "./grok.ts"
import { opencode } from "./opencode.ts"
import { opencode2 } from "./opencode2.ts"
import { qwen } from "./qwen.ts"

const BUILT_IN = [grok, qwen, claude, cursor, gemini, copilot, opencode2, opencode]

const isDialect = (value: unknown): boolean =>
  typeof fieldsOf(value).name === "string" && typeof fieldsOf(value).detect === "function"

export function withBuiltIn(own: ReadonlyArray<AcpDialect>): Array<Dialect> {
  if (!Array.isArray(own) || !own.every(isDialect)) {
    throw new TypeError("ACP dialects must be a list, and each needs a `name` and a `detect` function.")
  }
  return [...own, ...BUILT_IN.filter(({ name }) => !own.some((dialect) => dialect.name === name))]
}

/** The agent is not known before it has answered, so it is offered what any dialect needs. */
export function capabilitiesFor(own: ReadonlyArray<AcpDialect>, more: Fields): Fields {
  const needed = withBuiltIn(own).map(({ capabilities = {} }) => capabilities)
  return [...needed.toReversed(), more].reduce(
    (all, next) => ({ ...all, ...next, _meta: { ...fieldsOf(all._meta), ...fieldsOf(next._meta) } }),
    { subagents: {} },
  )
}
