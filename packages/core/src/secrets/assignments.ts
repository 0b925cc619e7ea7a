// Secrets that only their name gives away: variables, fields of JSON or YAML text, headers, flags and queries.

import { type Certainty, endOf, type Finding } from "./finding.ts"
import { isDoubtfulName, isPasswordName, isSecretName } from "./names.ts"
import type { PlainText } from "./plain.ts"

const GAP = "[ \\t]{0,32}"
const ASSIGNS = String.raw`["']?\]?${GAP}(?:=>|:=|=(?!=)|:(?!:))${GAP}`
/** As in a list of `{ name, value }`. */
const THEN_VALUE = String.raw`["']?,?\s{0,32}["']?value["']?:${GAP}`
const AFTER_FLAG = String.raw`(?:["'],\s{0,32}(?=["'])| {1,32}(?!-))`
const NAMED = new RegExp(
  String.raw`(?<![\w-])(?:([\w-]+)(?=(${THEN_VALUE}|${ASSIGNS}))|(--[\w-]+)(?=(${AFTER_FLAG})))`,
  "g",
)
const LIST_START = /\[\s{0,32}(?=["'])/y
const LIST_GOES_ON = /["'],\s{0,32}(?=["'])/y
const SCHEME = /(?:Bearer|Basic|Token|Bot|ApiKey|Negotiate|NTLM) +/iy

/** A value is judged by so much of its start, so that one that is let be is not read again and again. */
const HEAD = 64
const SHORTEST = 8
const SHORTEST_PASSWORD = 3

const REFERENCE = /^(?:\$\{|\$\(|\$[A-Z_]+$|\{\{|<[\w -]+>$|\*+$|\[(?:masked|blanked))/
const KEYWORD = /^(?:true|false|null|nil|none|undefined|str|string|required|optional|await|new|the|yes|no)[,;.)]*$/i
const CODE = /^(?:[a-z_.]+[(<[]|[a-z_]+(?:\.[a-z_]+)+[,;)]*$|[{[])/i
/** What follows a quote that closes a text, as in `"Your password:", …`. */
const AFTER_TEXT = /^(?:[,:][\s"'{[]|[\s)}\]])/
const AFTER_STRING = /,\s{0,32}["{]|\s{0,32}[}\]]/y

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
    if (char === '"' && text[opening] !== '"' && widthAt(index) < narrowest) {
      // A value in other quotes may be cut short by the end of the JSON string that holds it.
      if (endOf(AFTER_STRING, text, index + 1) > index + 1) return index
      narrowest = widthAt(index)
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

interface Assignment {
  readonly name: string
  readonly separator: string
  readonly lead: number
  readonly isDoubtful: boolean
  readonly isInQuery: boolean
}

function findingOf({ text }: PlainText, lead: number, start: number, end: number, certainty: Certainty): Finding {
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

function bareValue(plain: PlainText, assignment: Assignment, at: number): Finding {
  const { name, separator, lead, isInQuery } = assignment
  const start = endOf(SCHEME, plain.text, at)
  const stop = isInQuery ? /[\s"'`&]/ : /[\s"'`]/
  const head = plain.text.slice(start, bareEnd(plain, start, stop, HEAD))
  const isValue = !REFERENCE.test(head) && !KEYWORD.test(head) && (separator === "=" || !CODE.test(head))
  if (!isValue || head.length < (start > at || isPasswordName(name) ? SHORTEST_PASSWORD : SHORTEST)) {
    const end = start + head.length
    const isCut = isValue && end === plain.text.length && separator === "=" && !/^\d*$/.test(head)
    return findingOf(plain, lead, start, end, isCut ? "begun" : "possible")
  }
  const hasSpaces = /cookie$/i.test(name) && separator !== "="
  return findingOf(plain, lead, start, bareEnd(plain, start, hasSpaces ? /[\r\n"']/ : stop), "whole")
}

function valuesOf(plain: PlainText, assignment: Assignment, at: number): Array<Finding> {
  const { separator, isDoubtful } = assignment
  if (/["'`]/.test(plain.text.charAt(endOf(LIST_START, plain.text, at)))) return quotedValues(plain, assignment, at)
  // In JSON text, a value without quotes is a number or a structure.
  if (/^"\s*:/.test(separator) || (isDoubtful && separator !== "=")) return []
  return [bareValue(plain, assignment, at)]
}

export function findAssignments(plain: PlainText): Array<Finding> {
  const { text } = plain
  const found: Array<Finding> = []
  NAMED.lastIndex = 0
  for (let match = NAMED.exec(text); match !== null; match = NAMED.exec(text)) {
    const name = (match[1] ?? match[3] ?? "").slice(-HEAD)
    const separator = match[2] ?? match[4] ?? ""
    const isInQuery = /[?&]/.test(text.charAt(match.index - 1))
    const isDoubtful = !isSecretName(name)
    if (isDoubtful && !isDoubtfulName(name) && !(isInQuery && name === "key")) continue
    const assignment = { name, separator, lead: NAMED.lastIndex - name.length, isDoubtful, isInQuery }
    for (const value of valuesOf(plain, assignment, NAMED.lastIndex + separator.length)) {
      if (value.certainty === "whole" || value.isOpen) found.push(value)
      // The end of a value may be the name of the next.
      NAMED.lastIndex = Math.max(NAMED.lastIndex, value.end - HEAD)
    }
  }
  return found
}
