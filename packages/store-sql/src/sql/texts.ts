// How text is stored. Neither database keeps NUL or a lone surrogate, so all of it has JSON's escapes.
//
// A long text is stored once for each root, however many events and rows have it. In their JSON, `{"#":"ID"}` stands
// where its string literal stood. No string can hold that, since its quotes would be escaped, and an object of the app's
// that begins so is spelled with an escape. A record's earlier runs and app data are in all its later events, so each
// of those is one text too, which may refer to others.

import type { Subagent } from "@agent-rollcall/core"
import { BLANK_PANEL } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import { createHash } from "node:crypto"
import { selectIn, type SqlContext, type SqlWork, type Values } from "./context.ts"

/** Postgres cannot index a value of more than about 2,700 bytes. */
const LONGEST_KEY = 256

export const escaped = (text: string): string => JSON.stringify(text).slice(1, -1)

export const unescaped = (stored: string): string => JSON.parse(`"${stored}"`)

/** For a column that is searched and never read back. No escaped text starts with `\#`. */
export function keyOf(text: string): string {
  const key = escaped(text)
  return key.length <= LONGEST_KEY ? key : `\\#${createHash("sha256").update(key).digest("hex")}`
}

const LONGEST_INLINE = 256
const REFERENCE = /\{"#":"([\w-]+)"\}/g

const [LOOKALIKE, RESPELLED] = ['{"#":', '{"\\u0023":']

// Most of the fields that version 1 lacked are blank in most records, and would make each event half as long again.
const FIRST_NEW_FIELD = ',"runStartedAt":'
const BLANK_FIELDS = new Map(
  Object.entries(BLANK_PANEL)
    .slice(1)
    .flatMap(([name, value]) => (value === null || Array.isArray(value) ? [[name, JSON.stringify(value)]] : [])),
)
const BLANKS = `,${JSON.stringify(BLANK_PANEL).slice(1, -1)}`

/** For a record, or an event. Of a name that JSON has twice, the first gives the place and the second the value. */
export const withBlanks = (json: string): string => json.replace(FIRST_NEW_FIELD, BLANKS + FIRST_NEW_FIELD)

function endOfLiteral(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote !== -1; quote = json.indexOf('"', quote + 1)) {
    let before = quote - 1
    while (json[before] === "\\") before--
    if ((quote - before) % 2 === 1) return quote + 1
  }
  return json.length
}

/** Most of what changes is a number, for which `JSON.stringify` takes several times as long. */
export const jsonOf = (value: unknown): string => (Number.isFinite(value) ? `${value}` : JSON.stringify(value))

/** A record as it is stored. */
export interface Encoded {
  readonly record: Subagent
  readonly rootKey: string
  readonly json: string
  readonly names: ReadonlyArray<string>
  readonly values: ReadonlyArray<unknown>
  /** The JSON of each name and value, after a comma. It is empty for a blank. */
  readonly fields: ReadonlyArray<string>
}

/** Gathers the long texts of one transaction. */
export class TextWriter {
  readonly #rows = new Map<string, Values>()
  readonly #parts = new Map<unknown, string>()
  #latest: Encoded | undefined

  /** An event changes few fields, so the others are taken from `before`, or else from a relative's record. */
  record(record: Subagent, before = this.#latest): Encoded {
    const like = before?.record.rootId === record.rootId ? before : undefined
    const rootKey = like?.rootKey ?? keyOf(record.rootId)
    const names = Object.keys(record)
    const values = Object.values(record)
    const fields = like?.names.length === names.length ? like.fields.slice() : []
    for (let index = 0; index < names.length; index++) {
      const name = names[index] ?? ""
      if (index < fields.length && like?.values[index] === values[index] && like?.names[index] === name) continue
      fields[index] = this.#field(name, values[index], rootKey)
    }
    return (this.#latest = { record, rootKey, json: `{${fields.join("").slice(1)}}`, names, values, fields })
  }

  #field(name: string, value: unknown, rootKey: string): string {
    if (value === undefined) return ""
    const isPart = (name === "earlierRuns" || name === "appData") && typeof value === "object" && value !== null
    const json = isPart ? this.#part(value, rootKey) : jsonOf(value)
    if (json === BLANK_FIELDS.get(name)) return ""
    return `,"${name}":${isPart || json.length <= LONGEST_INLINE ? json : this.shorten(json, rootKey)}`
  }

  /** The same object is never in two roots, unless it is an empty one. */
  #part(value: object, rootKey: string): string {
    const json = this.#parts.get(value) ?? this.shorten(JSON.stringify(value), rootKey)
    const part = json.length > LONGEST_INLINE ? `{"#":"${this.#add(json, rootKey)}"}` : json
    this.#parts.set(value, part)
    return part
  }

  shorten(given: string, rootKey: string): string {
    const json = given.includes(LOOKALIKE) ? given.replaceAll(LOOKALIKE, RESPELLED) : given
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

  write({ prefix, insert }: SqlContext): SqlWork<void> {
    const statement = (values: string) =>
      `INSERT INTO ${prefix}texts (id, root_id, body) VALUES ${values} ON CONFLICT DO NOTHING`
    return insert(statement, [...this.#rows.values()])
  }
}

/**
 * Gives the function that makes each of these whole again. Call it in the transaction that read them, or a prune may
 * come between. A version 1 store has no table of texts, and no reference to it.
 */
export const textsOf = (context: SqlContext, stored: ReadonlyArray<string | null>): SqlWork<(json: string) => string> =>
  Effect.map(filled(context, stored), (fill) => (json) => fill(json).replaceAll(RESPELLED, LOOKALIKE))

function filled(context: SqlContext, stored: ReadonlyArray<string | null>): SqlWork<(json: string) => string> {
  const ids = new Set(stored.flatMap((json) => Array.from(json?.matchAll(REFERENCE) ?? [], ([, id = ""]) => id)))
  if (ids.size === 0) return Effect.succeed((json) => json)
  return Effect.gen(function* () {
    const rows = yield* selectIn<{ id: string; body: string }>(context, "id, body", "texts", "id", ids)
    const isPart = (body: string): boolean => !body.startsWith('"')
    const bodies = new Map(rows.map(({ id, body }) => [id, body]))
    const fillPart = yield* filled(context, [...bodies.values()].filter(isPart))
    const bodyOf = (_: string, id: string): string => {
      const body = bodies.get(id)
      if (body === undefined) throw new Error(`its text ${id} is missing`)
      return isPart(body) ? fillPart(body) : body
    }
    return (json) => json.replace(REFERENCE, bodyOf)
  })
}
