// The lines of a YAML block, after `password: |`.

import { endOf, type Finding } from "./finding.ts"
import type { PlainText } from "./plain.ts"
import { findingOf } from "./values.ts"

/** What a patch or a numbered listing puts before a line. */
export const MARGIN = String.raw`(?: {0,8}\d{1,7}[\u2192\t]|[+-])?`

const HEADER = /(?<=: {1,32})[|>][+\d-]{0,2}(?: {1,32}#[^\n"]{0,80}| {0,32})\r?\n/y
const INDENT = new RegExp(`${MARGIN} *`, "y")
const MARGIN_BEGUN = / {0,8}\d{1,7}$/y

/** Each level of JSON doubles the backslashes, so those of a line's end tell a line's own quotes from a string's end. */
function lineEnd(plain: PlainText, start: number, newlineWidth: number): number {
  const { text } = plain
  const quoteWidth = Math.max(1, 2 * (newlineWidth - 1))
  for (let index = start; index < text.length; index++) {
    const char = text[index]
    if ((char === "\n" || char === "\r") && plain.spellingOf(index).length <= newlineWidth) return index
    if (char === '"' && plain.spellingOf(index).length % quoteWidth !== 0) return index
  }
  return text.length
}

/** One for each line, if a block begins at `at`. As in YAML, its first line sets how far it is indented. */
export function blockValues(plain: PlainText, lead: number, at: number): Array<Finding> {
  const { text } = plain
  const values: Array<Finding> = []
  let line = endOf(HEADER, text, at)
  if (line === at) return values
  const newlineWidth = plain.spellingOf(line - 1).length
  let depth: number | undefined
  for (;;) {
    const start = endOf(INDENT, text, line)
    if (start === text.length || endOf(MARGIN_BEGUN, text, line) === text.length) {
      return [...values, findingOf(plain, lead, start, text.length, "possible")]
    }
    if (!/[\r\n]/.test(text.charAt(start))) {
      depth ??= start - line
      if (text[start - 1] !== " " || start - line < depth) return values
    }
    const end = lineEnd(plain, start, newlineWidth)
    values.push(findingOf(plain, lead, start, end, end > start ? "whole" : "possible"))
    if (end === text.length || text[end] === '"') return values
    line = end + 1
  }
}
