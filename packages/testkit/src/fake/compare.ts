// Where a client's frame differs from the recorded one, and which differences do not count.

import { type Fields, fieldsOf, isRecord } from "@agent-rollcall/core/adapter"
import { fits } from "@agent-rollcall/node/internal/masking"

export interface Difference {
  readonly path: string
  readonly field: string
  readonly recorded: unknown
  readonly sent: unknown
}

const SHOWN = 12
const SHOWN_LENGTH = 160

/** Every place where a frame is not as recorded. What was masked or blanked stands for any text. */
export function* differences(
  recorded: unknown,
  sent: unknown,
  ignored: ReadonlySet<string>,
  path = "",
  field = "",
): Generator<Difference> {
  if (Array.isArray(recorded) && Array.isArray(sent)) {
    for (let index = 0; index < Math.max(recorded.length, sent.length); index++) {
      yield* differences(recorded[index], sent[index], ignored, `${path}[${index}]`, field)
    }
  } else if (isRecord(recorded) && isRecord(sent)) {
    for (const name of new Set([...Object.keys(recorded), ...Object.keys(sent)])) {
      if (!ignored.has(name))
        yield* differences(recorded[name], sent[name], ignored, path ? `${path}.${name}` : name, name)
    }
  } else if (typeof recorded === "string" && typeof sent === "string" ? !fits(recorded, sent) : recorded !== sent) {
    yield { path, field, recorded, sent }
  }
}

export function show(value: unknown, from = 0): string {
  const text = JSON.stringify(value) ?? "(nothing)"
  const end = from + SHOWN_LENGTH
  return `${from > 0 ? "…" : ""}${text.slice(from, end)}${text.length > end ? "…" : ""}`
}

function showOne({ path, recorded, sent }: Difference): string {
  const [before = "", after = ""] = [JSON.stringify(recorded), JSON.stringify(sent)]
  let same = 0
  while (same < before.length && before[same] === after[same]) same++
  // Two long prompts may part only near their ends.
  const from = Math.max(0, same - SHOWN_LENGTH / 2)
  return `  ${path || "the line"}\n    - recorded: ${show(recorded, from)}\n    + sent:     ${show(sent, from)}`
}

export function showDifferences(all: ReadonlyArray<Difference>): string {
  const more = all.length > SHOWN ? [`  and ${all.length - SHOWN} more`] : []
  return [...all.slice(0, SHOWN).map(showOne), ...more].join("\n")
}

// The requests that a live client can do without. A recording that lacks one, as those of an earlier Rollcall do, is
// served as by a provider that refuses it.

const METHODS = new Set<unknown>([
  "terminal/cancel",
  "tool_call/cancel",
  "thread/backgroundTerminals/clean",
  "thread/backgroundTerminals/list",
  "thread/loaded/list",
  "thread/items/list",
])

export function isOptional({ method, params }: Fields): boolean {
  const { archived, ancestorThreadId } = fieldsOf(params)
  if (method === "thread/list") return archived === true && ancestorThreadId !== undefined
  return METHODS.has(method)
}

const ACP_META = "params.clientCapabilities._meta"
const ASKS_FOR_CHILDREN = new Set(["subagents", "opencode/child-session-updates"])

/** The same goes for the capabilities by which an ACP client asks Cursor and OpenCode for their children. */
export function isOptionalField({ path, recorded, sent }: Difference): boolean {
  if (recorded !== undefined) return false
  const names = path === ACP_META ? Object.keys(fieldsOf(sent)) : [path.replace(`${ACP_META}.`, "")]
  return path.startsWith(ACP_META) && names.length > 0 && names.every((name) => ASKS_FOR_CHILDREN.has(name))
}
