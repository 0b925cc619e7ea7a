import { isRecord } from "@agent-rollcall/core/adapter"
import { fits } from "../record/placeholders.ts"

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
