// Keeps secrets out of messages.

import { findSecrets, GivenSecrets } from "./find.ts"
import { joinSpans, replaceSpans } from "./finding.ts"
import { type Environment, secretsIn } from "./names.ts"

export const MASK = "[masked]"

/** `JSON.parse` quotes ten characters on each side of a fault: too few to tell that they are part of a secret. */
const QUOTED_BY_PARSER = /(?:Unexpected token '[^]{1,2}', )?(?:\.\.\.)?"[^]{0,48}?"(?:\.\.\.)? is not valid JSON/g

const isList = (value: unknown): value is ReadonlyArray<string> => Array.isArray(value)

const ownEnvironment = (): Environment => (globalThis as { process?: { env?: Environment } }).process?.env ?? {}

/** Makes a function that hides these secrets, or those of this environment, and anything shaped like a key or a token. */
export function secretMasker(
  secrets: ReadonlyArray<string> | Environment = ownEnvironment(),
): (text: string) => string {
  const given = new GivenSecrets()
  for (const secret of isList(secrets) ? secrets : secretsIn(secrets)) given.add(secret)
  return (message) => {
    const text = message.replace(QUOTED_BY_PARSER, "A text is not valid JSON")
    const found = findSecrets(text, [given.find]).filter(({ certainty }) => certainty !== "possible")
    return replaceSpans(text, joinSpans(found), () => MASK)
  }
}

/** Hides the secrets of the app's environment and of a provider's. It reads them when it is first called. */
export function diagnosticMasker(env: Environment = {}): (text: string) => string {
  let mask: ((text: string) => string) | undefined
  return (text) => (mask ??= secretMasker([...secretsIn(ownEnvironment()), ...secretsIn(env)]))(text)
}

/** Of a longer text, no more is searched for a quote. */
const SEARCHED_LENGTH = 1024
const PLAIN_WORDS = /^(?:[[(]?(?:[A-Z]?[a-z']{1,14}|[A-Z]{1,7})[\])]?[:,.!?]?(?: +|$)){0,16}/

/**
 * Quotes input that nothing could read. It may hold a secret of no known form, or one line of a key, so only the
 * ordinary words at its start are shown.
 */
export function quoteSafely(input: string, mask: (text: string) => string = diagnosticMasker()): string {
  const text = mask(input.trim().slice(0, SEARCHED_LENGTH))
  const words = PLAIN_WORDS.exec(text)?.[0] ?? ""
  return `"${words}${words.length < text.length && !words.trimEnd().endsWith(MASK) ? MASK : ""}"`
}
