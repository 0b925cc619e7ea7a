// Where the value after a secret's name ends, and whether it is a secret or only code.

import { type Certainty, endOf, type Finding } from "./finding.ts"
import { isPasswordName } from "./names.ts"
import type { PlainText } from "./plain.ts"

const LIST_START = /\[\s{0,32}(?=["'])/y
const LIST_GOES_ON = /["'],\s{0,32}(?=["'])/y
const SCHEME = /(?:Bearer|Basic|Token|Bot|ApiKey|Negotiate|NTLM) +/iy

/** A value is judged by so much of its start, so that one that is let be is not read again and again. */
export const HEAD = 64
const SHORTEST = 8
const SHORTEST_PASSWORD = 3

export const REFERENCE = /^(?:\$\{|\$\(|\$[A-Z_]+$|\{\{|<[\w -]+>$|\*+$|\[(?:masked|blanked))/
const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|&?str|string\??|secretstr|required|optional|await|new|the|yes|no)[,;.)]*$/i
const CODE = /^(?:[a-z_.]+[(<[]|[a-z_]+(?:\.[a-z_]+)+[,;)]*$|[{[])/i
/** What follows a quote that closes a text, as in `"Your password:", …`. */
const AFTER_TEXT = /^(?:[,:][\s"'{[]|[\s)}\]])/
const AFTER_STRING = /,\s{0,32}["{]|\s{0,32}[}\]]/y
const LINE_STOP = /[\r\n"']/
const COOKIE_PAIR = /^[\w.-]+=/
const QUOTED_COOKIE = /(?<==)"[^\s",;:}\]]*/y

/** Without the backslashes of the text before it, a quote's width is the greatest power of two that divides this. */
const ownWidth = (width: number): number => width & -width

/** Each level of JSON doubles the length of a quote's spelling, which tells a value's own quotes from its end. */
function quotedEnd(plain: PlainText, opening: number): number {
  const { text } = plain
  const widthAt = (index: number) => plain.spellingOf(index).length
  const width = widthAt(opening)
  let narrowest = Infinity
  for (let index = opening + 1; index < text.length; index++) {
    const char = text[index]
    if (char === text[opening] && widthAt(index) % (2 * width) !== 0) return index
    if (char === "\n" && widthAt(index) <= width) return index
    if (char === '"' && text[opening] !== '"' && ownWidth(widthAt(index)) < narrowest) {
      // A value in other quotes may be cut short by the end of the JSON string that holds it.
      if (endOf(AFTER_STRING, text, index + 1) > index + 1) return index
      narrowest = ownWidth(widthAt(index))
    }
  }
  return text.length
}

function bareEnd(plain: PlainText, start: number, stop: RegExp, limit = Infinity): number {
  const last = Math.min(plain.text.length, start + limit)
  let end = start
  while (end < last && (!stop.test(plain.text.charAt(end)) || plain.spellingOf(end).startsWith("%"))) end++
  return end
}

export interface Assignment {
  readonly name: string
  readonly separator: string
  readonly lead: number
  readonly isDoubtful: boolean
  readonly isInQuery?: boolean
  /** Whether a value without quotes may hold spaces. */
  readonly takesLine?: boolean
}

export function findingOf(
  { text }: PlainText,
  lead: number,
  start: number,
  end: number,
  certainty: Certainty,
): Finding {
  return { lead, start, end, certainty, isOpen: end === text.length }
}

function quotedValues(plain: PlainText, { separator, lead, isDoubtful }: Assignment, at: number): Array<Finding> {
  const { text } = plain
  const values: Array<Finding> = []
  let opening = endOf(LIST_START, text, at)
  const isList = opening > at
  const quote = plain.spellingOf(opening)
  const isNameQuoted = plain.spellingOf(at - separator.length) === quote
  if (!isNameQuoted && AFTER_TEXT.test(text.slice(opening + 1, opening + 3))) return values
  for (;;) {
    const end = quotedEnd(plain, opening)
    const start = endOf(SCHEME, text, opening + 1)
    const isSecret = end - start >= (isDoubtful ? SHORTEST : 1) && !REFERENCE.test(text.slice(start, end))
    values.push(findingOf(plain, lead, start, end, isSecret ? "whole" : "possible"))
    opening = isList ? endOf(LIST_GOES_ON, text, end) : end
    if (opening === end || plain.spellingOf(opening) !== quote) return values
  }
}

const isCookieHeader = ({ name, separator }: Assignment): boolean => /cookie$/i.test(name) && separator !== "="

function bareValue(plain: PlainText, assignment: Assignment, at: number): Finding {
  const { name, separator, lead, isInQuery, takesLine } = assignment
  const start = endOf(SCHEME, plain.text, at)
  const stop = takesLine ? LINE_STOP : isInQuery ? /[\s"'`&]/ : /[\s"'`]/
  const head = plain.text.slice(start, bareEnd(plain, start, stop, HEAD))
  const isValue = !REFERENCE.test(head) && !KEYWORD.test(head) && (separator === "=" || !CODE.test(head))
  if (!isValue || head.length < (start > at || isPasswordName(name) ? SHORTEST_PASSWORD : SHORTEST)) {
    const end = start + head.length
    const isCut = isValue && end === plain.text.length && separator === "=" && !/^\d*$/.test(head)
    return findingOf(plain, lead, start, end, isCut ? "begun" : "possible")
  }
  return findingOf(plain, lead, start, bareEnd(plain, start, isCookieHeader(assignment) ? LINE_STOP : stop), "whole")
}

/** All the pairs of a header, however short the first. Their quotes stay, since one may end a JSON string. */
function cookieValues(plain: PlainText, lead: number, at: number): Array<Finding> {
  const { text } = plain
  const values: Array<Finding> = []
  for (let start = at; ;) {
    const end = bareEnd(plain, start, LINE_STOP)
    values.push(findingOf(plain, lead, start, end, "whole"))
    const closing = endOf(QUOTED_COOKIE, text, end)
    if (closing === end) return values
    values.push(findingOf(plain, lead, end + 1, closing, "whole"))
    if (text[closing] !== '"') return values
    start = closing + 1
    if (text[start] !== ";") return [...values, findingOf(plain, lead, start, start, "possible")]
  }
}

export function valuesOf(plain: PlainText, assignment: Assignment, at: number): Array<Finding> {
  const { separator, isDoubtful } = assignment
  if (/["'`]/.test(plain.text.charAt(endOf(LIST_START, plain.text, at)))) return quotedValues(plain, assignment, at)
  // In JSON text, a value without quotes is a number or a structure.
  if (/"\s*:\s*$/.test(separator) || (isDoubtful && separator !== "=")) return []
  if (isCookieHeader(assignment) && separator.trim() === ":" && COOKIE_PAIR.test(plain.text.slice(at, at + HEAD))) {
    return cookieValues(plain, assignment.lead, at)
  }
  return [bareValue(plain, assignment, at)]
}
