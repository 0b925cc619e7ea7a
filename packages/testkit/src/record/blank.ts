// Only what is known to be structure is kept, so prose in a field that nobody has heard of is blanked too.

import { isAgentPath, isIdField, isKindField } from "./fields.ts"
import { BLANKED } from "./placeholders.ts"
import { rewrite } from "./rewrite.ts"

const WORD = /^[\w$./:@[\]-]{1,200}$/
const STRUCTURE =
  /(?:name|tool|model|source|reason|flags|phase|version|behavior|decision|mode|policy|category|cause)$|^(?:jsonrpc|finish|key|to|recipient|waitingOn|endedWithRun)$/i
const UUID_OR_TIME = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+))$/
const FILE_NAME = /^file_?name$/i
const FIELD_NAME = /^[\w$:[\]-]{1,100}$/

function isStructure(text: string, field: string): boolean {
  if (text === "" || UUID_OR_TIME.test(text) || isIdField(field) || isAgentPath(field)) return true
  return WORD.test(text) && (isKindField(field) || (STRUCTURE.test(field) && !FILE_NAME.test(field)))
}

/** `phrases` are the adapter's. */
export function blank(value: unknown, phrases: ReadonlyArray<RegExp>): unknown {
  let names = 0
  return rewrite(value, {
    // A name may be a file's path, or a question.
    name: (name) => (FIELD_NAME.test(name) ? name : `${BLANKED}${++names}`),
    text(text, field) {
      if (isStructure(text, field)) return text
      if (field === "userAgent") return text.replace(/\s.*/s, "")
      return phrases.map((phrase) => text.match(phrase)?.[0] ?? "").join("") + BLANKED
    },
  })
}
