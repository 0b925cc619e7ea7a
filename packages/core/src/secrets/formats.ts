// Files that name a secret with no = or colon: XML, a Dockerfile and netrc.

import { endOf, type Finding } from "./finding.ts"
import { isSecretName } from "./names.ts"
import type { PlainText } from "./plain.ts"
import { findingOf, REFERENCE, valuesOf } from "./values.ts"

const START_TAG = /<([\w:.-]{1,64})(?: [^<>\n]{0,128})?>\s{0,64}(<!\[CDATA\[)?/g
/** A quote with such a sequel may end the JSON string that holds the text. */
const CONTENT = /[^<\r\n"]*(?:"(?!\s{0,32}[,:}\]])[^<\r\n"]*){0,16}/y
const CHARACTER_DATA = /[^\]\r\n"]*/y
const BEFORE_END_TAG = /(?:\]\]?>?)?\s{0,64}/y

/** Only its end tag tells an element from a placeholder, as in `--token <token>`, or from a type's argument. */
export function findElements(plain: PlainText): Array<Finding> {
  const { text } = plain
  const found: Array<Finding> = []
  let readTo = 0
  for (const { 0: tag, 1: name = "", 2: cdata, index: lead } of text.matchAll(START_TAG)) {
    if (lead < readTo || !isSecretName(name)) continue
    const start = lead + tag.length
    readTo = endOf(cdata === undefined ? CONTENT : CHARACTER_DATA, text, start)
    const value = text.slice(start, readTo).trimEnd()
    const [endTag, at] = [`</${name}>`, endOf(BEFORE_END_TAG, text, readTo)]
    const rest = text.slice(at, at + endTag.length)
    if (rest === endTag) {
      if (value !== "" && !REFERENCE.test(value))
        found.push(findingOf(plain, lead, start, start + value.length, "whole"))
    } else if (endTag.startsWith(rest)) {
      const isTorn = /^[\w+/=-]+$/.test(value) && /\d/.test(value) && !/\s/.test(tag.slice(-1))
      if (isTorn) found.push(findingOf(plain, lead, start, start + value.length, "begun"))
      found.push(findingOf(plain, lead, start, text.length, "possible"))
    }
  }
  return found
}

const SPACE = String.raw`\s{1,32}`
const WORD = String.raw`[^\s"]{1,128}`
/** After a word, it is part of a sentence. */
const DOCKER = String.raw`(?<![a-z,] )\bENV[ \t]{1,8}([A-Z\d_]{1,64})[ \t]{1,32}(?![=\s])`
const LOGIN = String.raw`login${SPACE}(?!(?:and|or|with|[&/])\s)${WORD}`
const HOST = String.raw`[\w-]{1,63}\.[\w.-]{1,128}`
const MACHINE = `machine${SPACE}(?:${WORD}${SPACE}${LOGIN}|${HOST})|(?<![A-Za-z] )default${SPACE}${LOGIN}`
const NETRC = String.raw`\b(?:${MACHINE})${SPACE}password[ \t]{1,32}`
const DIRECTIVE = new RegExp(`${DOCKER}|${NETRC}`, "g")

/** `ENV API_TOKEN …`, and `machine HOST login USER password …`. */
export function findDirectives(plain: PlainText): Array<Finding> {
  const found: Array<Finding> = []
  let readTo = 0
  for (const { 0: directive, 1: variable, index: lead } of plain.text.matchAll(DIRECTIVE)) {
    const name = variable ?? "password"
    if (lead < readTo || !isSecretName(name)) continue
    const assignment = { name, separator: "=", lead, isDoubtful: false, takesLine: variable !== undefined }
    for (const value of valuesOf(plain, assignment, lead + directive.length)) {
      if (value.certainty === "whole" || value.isOpen) found.push(value)
      readTo = value.end
    }
  }
  return found
}
