// Secrets that their own form gives away. Each rule reads a character a bounded number of times.

import { type Certainty, endOf, type Finder, type Finding } from "./finding.ts"

const ALPHANUMERIC = /[A-Za-z\d]*/y
const BASE64_URL = /[\w-]*/y
const BASE64 = /[\w+/=-]*/y
const DOTTED = /[\w-]*(?:\.[\w-]+){0,4}/y

/** The prefixes that issuers give their tokens, what may follow, and how much of it at least. */
const TOKENS: ReadonlyArray<readonly [prefixes: string, body: RegExp, shortest: number]> = [
  ["sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_", BASE64_URL, 16],
  ["ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glsa_ lin_api_ AIza GOCSPX-", BASE64_URL, 20],
  ["xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- pypi-AgE AGE-SECRET-KEY-", BASE64_URL, 20],
  ["npm_ hf_ gsk_ xai- pplx- ntn_ shpat_ shpca_ shppa_ shpss_ dop_v1_ dckr_pat_", ALPHANUMERIC, 24],
  ["glc_ ops_ey hooks.slack.com/services/", BASE64, 24],
  ["AKIA ASIA", /[A-Z\d]*/y, 16],
  ["SG. ya29. hvs.", DOTTED, 24],
  // A JWT: the usual starts of its header, and then any JSON in Base64.
  ["eyJhbG eyJ0eX eyJraW eyJ", DOTTED, 21],
]
const BODIES = new Map(
  TOKENS.flatMap(([prefixes, body, shortest]) => prefixes.split(" ").map((prefix) => [prefix, { body, shortest }])),
)
const PREFIXES = [...BODIES.keys()]
const PREFIX = new RegExp(PREFIXES.join("|").replaceAll(".", "\\."), "g")
const PREFIX_STARTS = new Set(PREFIXES.flatMap((prefix) => Array.from(prefix, (_, length) => prefix.slice(0, length))))
const LONGEST_PREFIX = Math.max(...PREFIXES.map(({ length }) => length))
const WORD_START = /(?<![A-Za-z\d])|(?<=\[[\d;]{0,40}[mK])/y

function startsWord(text: string, index: number): boolean {
  WORD_START.lastIndex = index
  return WORD_START.test(text)
}

const toEnd = (text: string, lead: number, start: number, certainty: Certainty): Finding => ({
  lead,
  start,
  end: text.length,
  certainty,
  isOpen: true,
})

/** Tells the start of a token from a name such as npm_config or sk-learn. */
const looksRandom = (body: string): boolean => body.length >= 3 && /[\dA-Z]/.test(body)

function findTokens(text: string): Array<Finding> {
  const found: Array<Finding> = []
  PREFIX.lastIndex = 0
  for (let match = PREFIX.exec(text); match !== null; match = PREFIX.exec(text)) {
    const { 0: prefix, index: start } = match
    const rule = BODIES.get(prefix)
    if (rule === undefined || !startsWord(text, start)) continue
    const end = endOf(rule.body, text, PREFIX.lastIndex)
    const body = text.slice(PREFIX.lastIndex, end)
    const isOpen = end === text.length || (end === text.length - 1 && text[end] === ".")
    const isLong = body.length >= rule.shortest
    // A page's cursor is often JSON in Base64 too, but has no dots.
    const isCursor = prefix === "eyJ" && !body.includes(".")
    if (isLong) PREFIX.lastIndex = end
    if (isLong && !isCursor) found.push({ lead: start, start, end, certainty: "whole", isOpen })
    else if (isOpen) found.push(toEnd(text, start, start, looksRandom(body) && !isCursor ? "begun" : "possible"))
  }
  for (let start = Math.max(0, text.length - LONGEST_PREFIX); start < text.length; start++) {
    if (startsWord(text, start) && PREFIX_STARTS.has(text.slice(start))) {
      found.push(toEnd(text, start, start, "possible"))
    }
  }
  return found
}

const BEARER = /(bearer {1,8})([\w.~+/=-]+)/gi
const SHORTEST_BEARER = 8
const WORD_AFTER_BEARER = /^(?:authentication|authorization|credentials?|tokens?)\.?$/i

const findBearers: Finder = (text) =>
  Array.from(text.matchAll(BEARER), ({ 0: all, 2: token = "", index: lead }): Finding => {
    const end = lead + all.length
    const isWhole = token.length >= SHORTEST_BEARER && !WORD_AFTER_BEARER.test(token)
    const certainty = isWhole ? "whole" : end === text.length && looksRandom(token) ? "begun" : "possible"
    return { lead, start: end - token.length, end, certainty, isOpen: end === text.length }
  })

const USER = /(?::\/\/|(?<![\w-])(?:-u|--user) ["']?)[^\s:/"\\]{0,128}:/g
const AUTHORITY = /[^\s/"\\]{0,1024}/y
const PORT = /^\d*(?:$|[?#,;)'.])/

/** After `scheme://user:`, or curl's `-u user:`. */
function findPasswords(text: string): Array<Finding> {
  const found: Array<Finding> = []
  let readTo = 0
  for (const { 0: user, index: lead } of text.matchAll(USER)) {
    const start = lead + user.length
    if (start < readTo) continue
    readTo = endOf(AUTHORITY, text, start)
    const rest = text.slice(start, readTo)
    const isOpen = readTo === text.length
    const isPort = PORT.test(rest) || user.includes("[")
    // A password may hold an @ of its own.
    const length = isPort ? 0 : user.startsWith(":") ? rest.lastIndexOf("@") : rest.replace(/'$/, "").length
    if (length > 0) found.push({ lead, start, end: start + length, certainty: "whole", isOpen })
    else if (isOpen) found.push(toEnd(text, lead, start, isPort ? "possible" : "begun"))
  }
  return found
}

const WEB_USER = /(https?:\/\/)([\w-]{1,1024})(?=(@|:[\w-]{0,32}@)|(?::[\w-]{0,32})?$)/g
const SHORTEST_USER_TOKEN = 16

/** As in `https://TOKEN@host`. A person's name is shorter, or has no digit. */
const findUserTokens: Finder = (text) =>
  [...text.matchAll(WEB_USER)].flatMap(({ 0: all, 2: user = "", 3: beforeHost, index: lead }): Array<Finding> => {
    const end = lead + all.length
    const start = end - user.length
    if (beforeHost === undefined) return [toEnd(text, lead, start, "possible")]
    const isToken = user.length >= SHORTEST_USER_TOKEN && /\d/.test(user)
    return isToken ? [{ lead, start, end, certainty: "whole", isOpen: false }] : []
  })

const KEY_MARK = /-----(BEGIN|END) [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----/g
const KEY_MARK_BEGUN = /(?:-----(?:BEGIN [A-Z\d ]{0,52}-{0,4}|B|BE|BEG|BEGI|BEGIN)|-{1,5})$/
const LONGEST_MARK = 70
const LONGEST_KEY = 16_384
const IN_KEY = /[A-Za-z\d+/=\r\n]/

/** Whether the last mark in this text begins a private key, or ends one. */
export const lastKeyMark = (text: string): string | undefined => [...text.matchAll(KEY_MARK)].at(-1)?.[1]

export function findPrivateKeys(text: string): Array<Finding> {
  const found: Array<Finding> = []
  const marks = [...text.matchAll(KEY_MARK)]
  let readTo = 0
  for (const [number, { 0: mark, 1: side, index }] of marks.entries()) {
    if (index < readTo) continue
    const next = marks[number + 1]
    let [start, end, isOpen] = [index, index + mark.length, false]
    if (side === "END") {
      // The text was cut, and lacks the key's start.
      while (start > readTo && IN_KEY.test(text.charAt(start - 1))) start--
    } else if (next?.[1] === "END" && next.index - index <= LONGEST_KEY) {
      end = next.index + next[0].length
    } else {
      end += text.slice(end, next?.index).search(/"|$/)
      isOpen = next === undefined && (end === text.length || text.length - index <= LONGEST_KEY)
    }
    found.push({ lead: start, start, end, certainty: "whole", isOpen })
    readTo = end
  }
  const begun = KEY_MARK_BEGUN.exec(text.slice(-LONGEST_MARK))?.[0]
  if (begun !== undefined) found.push(toEnd(text, text.length - begun.length, text.length - begun.length, "possible"))
  return found
}

/** These hold whether or not a text's escapes are undone. */
export const SHAPES: ReadonlyArray<Finder> = [findTokens, findBearers, findPasswords, findUserTokens]
