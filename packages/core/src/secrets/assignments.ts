// Secrets that only their name gives away: variables, fields of JSON or YAML text, headers, flags and queries.

import { blockValues, MARGIN } from "./blocks.ts"
import { endOf, type Finding } from "./finding.ts"
import { isDoubtfulName, isSecretName } from "./names.ts"
import type { PlainText } from "./plain.ts"
import { type Assignment, HEAD, valuesOf } from "./values.ts"

const GAP = "[ \\t]{0,32}"
const ASSIGNS = String.raw`(?: string|\[\d{0,4}\]|["']?\]?)${GAP}(?:=>|:=|=(?!=)|:(?!:))${GAP}`
/** As in a list of `{ name, value }`. */
const THEN_VALUE = String.raw`["']?,?\s{0,32}["']?value["']?:${GAP}`
const AFTER_FLAG = String.raw`(?:["'],\s{0,32}(?=["'])| {1,32}(?!-))`
const NAMED = new RegExp(
  String.raw`(?<![\w-])(?:([\w-]+)(?=(${THEN_VALUE}|${ASSIGNS}))|(--[\w-]+)(?=(${AFTER_FLAG})))`,
  "g",
)

const TYPE = String.raw`&?(?:'static )?[A-Za-z][\w.]{0,31}(?:[<[][\w.,|<>[\] ]{0,32}[>\]])?\??(?: ?\| ?\w{1,16}){0,3}`
const NEXT_LINE = String.raw`${GAP}\r?\n${MARGIN}[ \t]{1,64}`
/** With no space before it, an = may be the end of a value in Base64. */
const TYPED = String.raw`:${GAP}(?:${TYPE} {1,32}|str|string)=(?:${NEXT_LINE}|${GAP})`
const WRAPPED = String.raw`["']?${GAP}[:=]${NEXT_LINE}`
const SHORT_FIELD = String.raw`\s{0,32}["']?\w{1,32}["']?: ?(?:"[^"\n]{0,32}"|'[^'\n]{0,32}'|\w{1,16}),`
const NESTED = String.raw`["']?${GAP}[:=](?:${GAP}\{(?:${SHORT_FIELD}){0,3}\s{0,32}|${NEXT_LINE})["']?value["']?:${GAP}`
/** What may stand between a name and a value that is further off: a type, a line's end, or the start of an object. */
const DETOUR = new RegExp(`${NESTED}|(?:${TYPED}|${WRAPPED})(?=["'\`])`, "y")

function distantValues(plain: PlainText, assignment: Assignment, nameEnd: number): Array<Finding> {
  const at = endOf(DETOUR, plain.text, nameEnd)
  if (at > nameEnd) return valuesOf(plain, { ...assignment, separator: plain.text.slice(nameEnd, at) }, at)
  return assignment.isDoubtful ? [] : blockValues(plain, assignment.lead, nameEnd + assignment.separator.length)
}

export function findAssignments(plain: PlainText): Array<Finding> {
  const { text } = plain
  const found: Array<Finding> = []
  let distantTo = 0
  NAMED.lastIndex = 0
  for (let match = NAMED.exec(text); match !== null; match = NAMED.exec(text)) {
    const name = (match[1] ?? match[3] ?? "").slice(-HEAD)
    const separator = match[2] ?? match[4] ?? ""
    const isInQuery = /[?&]/.test(text.charAt(match.index - 1))
    const isDoubtful = !isSecretName(name)
    if (isDoubtful && !isDoubtfulName(name) && !(isInQuery && name === "key")) continue
    const assignment = { name, separator, lead: NAMED.lastIndex - name.length, isDoubtful, isInQuery }
    for (const value of NAMED.lastIndex < distantTo ? [] : distantValues(plain, assignment, NAMED.lastIndex)) {
      if (value.certainty === "whole" || value.isOpen) found.push(value)
      distantTo = value.end
    }
    for (const value of valuesOf(plain, assignment, NAMED.lastIndex + separator.length)) {
      if (value.certainty === "whole" || value.isOpen) found.push(value)
      // The end of a value may be the name of the next.
      NAMED.lastIndex = Math.max(NAMED.lastIndex, value.end - HEAD)
    }
  }
  return found
}
