// Neither database keeps NUL or a lone surrogate, so all text is stored with JSON's escapes.

import { createHash } from "node:crypto"

/** Postgres cannot index a value of more than about 2,700 bytes. */
const LONGEST_KEY = 256

export const escaped = (text: string): string => JSON.stringify(text).slice(1, -1)

export const unescaped = (stored: string): string => JSON.parse(`"${stored}"`)

/** For a column that is searched and never read back. No escaped text starts with `\#`. */
export function keyOf(text: string): string {
  const key = escaped(text)
  return key.length <= LONGEST_KEY ? key : `\\#${createHash("sha256").update(key).digest("hex")}`
}
