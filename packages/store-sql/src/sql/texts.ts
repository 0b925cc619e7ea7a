// A long text is stored once for each root, however many events and rows have it. In their JSON, `{"#":"ID"}` stands
// where its string literal stood. No string can hold that, since its quotes would be escaped.

import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Database, Values, Work } from "./database.ts"
import { selectIn } from "./select-in.ts"

const LONGEST_INLINE = 256
const REFERENCE = /\{"#":"([\w-]+)"\}/g

function endOfLiteral(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote !== -1; quote = json.indexOf('"', quote + 1)) {
    let before = quote - 1
    while (json[before] === "\\") before--
    if ((quote - before) % 2 === 1) return quote + 1
  }
  return json.length
}

/** Gathers the long texts of one transaction. */
export class TextWriter {
  readonly #rows = new Map<string, Values>()

  shorten(json: string, rootKey: string): string {
    let short = ""
    let copied = 0
    for (let start = json.indexOf('"'); start !== -1 && json.length - start > LONGEST_INLINE;) {
      const end = endOfLiteral(json, start)
      if (end - start > LONGEST_INLINE) {
        short += `${json.slice(copied, start)}{"#":"${this.#add(json.slice(start, end), rootKey)}"}`
        copied = end
      }
      start = json.indexOf('"', end)
    }
    return short + json.slice(copied)
  }

  #add(literal: string, rootKey: string): string {
    const id = createHash("sha256").update(`${rootKey}\n`).update(literal).digest("base64url")
    if (!this.#rows.has(id)) this.#rows.set(id, [id, rootKey, literal])
    return id
  }

  write({ prefix, insert }: Database): Work<void> {
    const statement = (values: string) =>
      `INSERT INTO ${prefix}texts (id, root_id, body) VALUES ${values} ON CONFLICT DO NOTHING`
    return insert(statement, [...this.#rows.values()])
  }
}

/**
 * Gives the function that makes each of these whole again. Call it in the transaction that read them, or a prune may
 * come between. A version 1 store has no table of texts, and no reference to it.
 */
export function textsOf(database: Database, stored: ReadonlyArray<string | null>): Work<(json: string) => string> {
  const ids = new Set(stored.flatMap((json) => Array.from(json?.matchAll(REFERENCE) ?? [], ([, id = ""]) => id)))
  return Effect.map(selectIn<{ id: string; body: string }>(database, "id, body", "texts", "id", ids), (rows) => {
    const bodies = new Map(rows.map(({ id, body }) => [id, body]))
    const bodyOf = (_: string, id: string): string => {
      const body = bodies.get(id)
      if (body === undefined) throw new Error(`its text ${id} is missing`)
      return body
    }
    return (json) => (ids.size === 0 ? json : json.replace(REFERENCE, bodyOf))
  })
}
