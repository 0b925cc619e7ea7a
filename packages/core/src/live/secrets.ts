const MASK = "[masked]"

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i
// These count only as a whole part of a name, or PATH and BYPASS would. PWD alone is the working folder.
const SECRET_PART = /(?<![a-z])(?:PASS|PASSPHRASE|PAT)(?![a-z])|_PWD$/i
// Anything shorter would mask ordinary words.
const SHORTEST_SECRET = 8
const SECRET_SHAPES = /(?<=\bBearer )[\w.~+/=-]{8,}|\bsk-[\w-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/g

/** Environment variables, as in `process.env`. */
export type Environment = Readonly<Record<string, string | undefined>>

const isList = (value: unknown): value is ReadonlyArray<string> => Array.isArray(value)

export const secretsIn = (env: Environment): Array<string> =>
  Object.entries(env).flatMap(([name, value = ""]) =>
    (SECRET_NAME.test(name) || SECRET_PART.test(name)) && value.length >= SHORTEST_SECRET ? [value] : [],
  )

/** Makes a function that hides these secrets, or those of this environment, and anything shaped like a key or a token. */
export function secretMasker(secrets: ReadonlyArray<string> | Environment = process.env): (text: string) => string {
  const pattern = secretPattern(isList(secrets) ? secrets : secretsIn(secrets))
  return (text) => text.replace(pattern, MASK)
}

export function secretPattern(secrets: ReadonlyArray<string>): RegExp {
  const longestFirst = secrets.filter((secret) => secret !== "").toSorted((a, b) => b.length - a.length)
  const literals = longestFirst.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
  // One pass, so that masking one secret cannot break the shape of a longer one around it.
  return new RegExp([...literals, SECRET_SHAPES.source].join("|"), "g")
}
