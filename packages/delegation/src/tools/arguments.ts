import * as Either from "effect/Either"
import { ArrayFormatter } from "effect/ParseResult"
import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"

const SHOWN_FAULTS = 5

/** A call that the model can mend. */
export class WrongCall extends Error {}

/** An error may quote what the model sent, which can be long. */
export const shorten = (text: string): string => (text.length > 200 ? `${text.slice(0, 200)}…` : text)

function parse(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    throw new WrongCall("The arguments are not valid JSON.")
  }
}

/** Throws an error that names each wrong argument. */
export function decodeArguments<A, I>(schema: Schema.Schema<A, I>, args: unknown): A {
  const given = typeof args === "string" ? parse(args) : (args ?? {})
  if (!isRecord(given)) throw new WrongCall("The arguments must be a JSON object.")
  // Models often send null for an argument that they mean to leave out.
  const present = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null))
  const decoded = Schema.decodeUnknownEither(schema)(present, { errors: "all", onExcessProperty: "error" })
  if (Either.isRight(decoded)) return decoded.right
  const faults = ArrayFormatter.formatErrorSync(decoded.left)
    .slice(0, SHOWN_FAULTS)
    .map(({ path, message }) => shorten(`${path.join(".")}: ${message}`))
  throw new WrongCall(`Wrong arguments. ${faults.join("; ")}`)
}
