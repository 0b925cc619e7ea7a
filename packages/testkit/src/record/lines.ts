// Secrets that span lines which come one by one: on stdout, or in a list, as in a patch.

import { lastKeyMark } from "@agent-rollcall/core/internal/secrets"
import type { Secrets } from "./secrets.ts"

/** Takes the lines of a field in their order. Undefined for a line that can be judged alone. */
type LineMasker = (text: string, field: string) => string | undefined

/** A private key of 16,384 bits has fewer. */
const KEY_LINES = 256

const OPENS_VALUE = /[:=]\s*$/
const OPENS_BLOCK = /: +[|>][+\d-]{0,2}(?: +#.*|\s*)$/
const BLANK = /^[+-]?\s*$/
/** So much of a line is enough for its name, or for how far it is indented. */
const KEPT = 128

function keyLineMasker(secrets: Secrets): LineMasker {
  let [keyField, linesLeft] = ["", 0]
  return (text, field) => {
    const mark = lastKeyMark(text)
    const isInKey = linesLeft > 0 && field === keyField
    if (mark === "BEGIN" && /-----\s*$/.test(text.slice(-16))) [keyField, linesLeft] = [field, KEY_LINES]
    else if (isInKey) linesLeft = mark === "END" ? 0 : linesLeft - 1
    return isInKey && text !== "" ? secrets.placeholderFor(text) : undefined
  }
}

/** For the line after `"password":`, and those after `password: |`. */
function valueLineMasker(secrets: Secrets): LineMasker {
  let opening: { readonly field: string; readonly name: string; readonly isBlock: boolean } | undefined
  let firstLine = ""
  return (text, field) => {
    if (BLANK.test(text)) return undefined
    const masked = opening?.field === field ? secrets.maskAfter(opening.name + firstLine, text) : undefined
    if (masked !== undefined && opening?.isBlock) {
      firstLine ||= `\n${text.slice(0, KEPT)}`
      return masked
    }
    const name = text.slice(-KEPT)
    const isBlock = OPENS_BLOCK.test(name)
    opening = isBlock || OPENS_VALUE.test(name) ? { field, name, isBlock } : undefined
    firstLine = ""
    return masked
  }
}

export function lineMasker(secrets: Secrets): LineMasker {
  const [maskKey, maskValue] = [keyLineMasker(secrets), valueLineMasker(secrets)]
  return (text, field) => maskKey(text, field) ?? maskValue(text, field)
}
