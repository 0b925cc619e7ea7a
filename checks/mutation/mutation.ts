import { readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"

/** One way to break one clause of docs/lifecycle.md, or of Stop. */
export interface Mutation {
  /** The rule, and what goes wrong. */
  readonly name: string
  /** Inside packages/core/src. */
  readonly file: string
  /** It must stand in the file exactly once. Any white space matches any other, so formatting does not matter. */
  readonly from: string
  readonly to: string
}

export const pathOf = ({ file }: Mutation): string =>
  fileURLToPath(new URL(`../../packages/core/src/${file}`, import.meta.url))

export function apply(mutation: Mutation, source = readFileSync(pathOf(mutation), "utf8")): string {
  const { name, file, from, to } = mutation
  const pattern = new RegExp(from.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s+/g, "\\s+"), "g")
  const count = source.match(pattern)?.length ?? 0
  if (count === 1) return source.replace(pattern, () => to)
  throw new Error(
    `"${name}" must match ${file} once, and matches ${count} times. Update the text that it quotes: ${from}`,
  )
}

export const broken = (name: string, file: string, from: string, to: string): Mutation => ({ name, file, from, to })
