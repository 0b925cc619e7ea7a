// What a name tells of the value that it is given.

/** Environment variables, as in `process.env`. */
export type Environment = Readonly<Record<string, string | undefined>>

const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i
// These count only as a whole part of a name, or PATH and BYPASS would. PWD alone is the working folder.
const SECRET_PART = /(?<![a-z])(?:PASS|PASSPHRASE|PAT)(?![a-z])|_PWD$/i
// Anything shorter would mask ordinary words.
const SHORTEST_SECRET = 8

const isTokenCount = (name: string, value: string): boolean => /TOKENS/i.test(name) && /^\d+$/.test(value)

export const secretsIn = (env: Environment): Array<string> =>
  Object.entries(env).flatMap(([name, value = ""]) =>
    (SECRET_VARIABLE.test(name) || SECRET_PART.test(name)) &&
    value.length >= SHORTEST_SECRET &&
    !isTokenCount(name, value)
      ? [value.trim()]
      : [],
  )

const KEY =
  "(?:api|access|private|secret|signing|encryption|master|account|licen[cs]e|subscription|auth|client|app)[_.-]?key"
const PASSWORD = "passw(?:or)?d|passphrase|[_.-](?:pass|pwd)"
const NUMBERED = String.raw`(?:[_-]?v?\d{1,4})?$`

const PASSWORD_NAME = new RegExp(`(?:${PASSWORD})${NUMBERED}`, "i")
const SECRET_NAME = new RegExp(
  `(?:${KEY}(?:[_-](?:base|data))?|${PASSWORD}|token|secret|authorization|credentials?|cookie)${NUMBERED}`,
  "i",
)
/** A variable's name may go on, as API_KEY_PROD does, unless it then names something about the secret. */
const SECRET_IN_CAPITALS = /_(?:KEY|PAT)\d*(?:_|$)|(?:^|_)(?:TOKEN|SECRET|PASSWORD|APIKEY)\d*_/
const ABOUT_A_SECRET =
  /_(?:IDS?|NAME|TYPE|FILE|PATH|DIR|UR[LI]|ENDPOINT|SOURCE|LIMIT|COUNT|USAGE|BUDGET|LENGTH|SIZE|TTL|MS|SECONDS)$/

/** Whether a field, a header, a flag or a variable of this name holds a secret. */
export const isSecretName = (name: string): boolean =>
  SECRET_NAME.test(name) || (SECRET_IN_CAPITALS.test(name) && !ABOUT_A_SECRET.test(name))

/** People choose these, so they may be short. */
export const isPasswordName = (name: string): boolean => PASSWORD_NAME.test(name)

/** It names a secret in `PASS=…`, but not in a test's `PASS: …`. */
export const isDoubtfulName = (name: string): boolean =>
  /KEY\d*$|^(?:PASS|PAT|Pwd|pass|_?auth|sig)$|-Signature$/.test(name)
