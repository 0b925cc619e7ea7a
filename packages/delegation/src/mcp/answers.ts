// The shape and the size of an answer over MCP.

import type { Subagent, TextField } from "@agent-rollcall/core"
import { boundText, TEXT_FIELDS } from "@agent-rollcall/core/internal"
import * as Model from "@agent-rollcall/core/internal/schemas"
import * as JSONSchema from "effect/JSONSchema"
import * as Schema from "effect/Schema"
import { type ToolAnswer, withoutTitles } from "../tools/definitions.ts"
import { TOLD_FIELDS, TOLD_USAGE } from "../tools/record.ts"

/** Room for one result of the greatest length that a record keeps by default. */
export const ANSWER_BYTES = 80_000
/** Rather than cut texts shorter than this, records are left out. */
const SHORTEST_TEXT_BYTES = 200

const Cut = Schema.Struct({
  fields: Schema.Array(Schema.String).annotations({ description: "The fields that were shortened in some record." }),
  omitted: Schema.Int.annotations({ description: "How many of the last ids have no record here." }),
  note: Schema.String,
}).annotations({ description: `Present if the answer was cut to fit ${ANSWER_BYTES} bytes.` })

const Told = Schema.extend(
  Model.Subagent.pipe(Schema.typeSchema, Schema.pick(...TOLD_FIELDS), Schema.omit("usage")),
  Schema.Struct({ usage: Model.Usage.pipe(Schema.pick(...TOLD_USAGE)) }),
)
const Records = Schema.Struct({ subagents: Schema.Array(Told) })

/** It admits a tool error too, since some clients check those against it. */
export function outputSchemaOf(tool: string) {
  const answer: Schema.Schema.Any = tool === "wait_subagents" ? Records : Told
  const $defs = {}
  const { ast } = Schema.extend(answer, Schema.Struct({ cut: Schema.optionalWith(Cut, { exact: true }) }))
  const json = JSONSchema.fromAST(ast, { definitions: $defs, additionalPropertiesStrategy: "allow" })
  if (!("properties" in json)) throw new TypeError("An answer's Schema is not that of an object.")
  const failure = { properties: { error: { type: "string" } }, required: ["error"], maxProperties: 1 }
  const anyOf = [{ required: json.required }, failure]
  return { type: "object" as const, ...withoutTitles({ properties: json.properties, anyOf, $defs }) }
}

const fits = (value: object): boolean => Buffer.byteLength(JSON.stringify(value)) <= ANSWER_BYTES

/** The greatest number from `least` to `most` that passes, or else `least`. */
function greatest(least: number, most: number, passes: (value: number) => boolean): number {
  while (least < most) {
    const middle = Math.ceil((least + most) / 2)
    if (passes(middle)) least = middle
    else most = middle - 1
  }
  return least
}

/** Prompts go first, since the caller wrote them; then the longest texts; then the last records. */
export function capped(answer: ToolAnswer): object {
  const all = "subagents" in answer ? answer.subagents : [answer]
  let bytes = 0
  const over = all.findIndex((record) => (bytes += Buffer.byteLength(JSON.stringify(record))) > ANSWER_BYTES)
  if (over === -1 && fits(answer)) return answer

  function cutTo(count: number, textBytes: number, promptBytes = SHORTEST_TEXT_BYTES): object {
    const fields = new Set<TextField>()
    const shorten = (record: Subagent, field: TextField): Subagent => {
      const text = boundText(record[field], field === "prompt" ? promptBytes : textBytes)
      if (text === null || text === record[field]) return record
      fields.add(field)
      return { ...record, [field]: text, truncated: [...new Set([...record.truncated, field])] }
    }
    const subagents = all.slice(0, count).map((record) => TEXT_FIELDS.reduce(shorten, record))
    const omitted = all.length - count
    const note = [
      `An answer has at most ${ANSWER_BYTES} bytes.`,
      fields.size > 0 && "Each record's `truncated` names its texts that were cut.",
      omitted > 0 && `The last ${omitted} ids have no record here.`,
      all.length > 1 && "Ask for fewer at a time to get more of each.",
    ]
    const cut: typeof Cut.Type = { fields: [...fields], omitted, note: note.filter(Boolean).join(" ") }
    return "subagents" in answer ? { subagents, cut } : { ...subagents[0], cut }
  }

  const count = greatest(1, all.length, (each) => fits(cutTo(each, SHORTEST_TEXT_BYTES)))
  const textBytes = greatest(SHORTEST_TEXT_BYTES, ANSWER_BYTES, (each) => fits(cutTo(count, each)))
  const promptBytes = greatest(SHORTEST_TEXT_BYTES, textBytes, (each) => fits(cutTo(count, textBytes, each)))
  const cut = cutTo(count, textBytes, promptBytes)
  if (!fits(cut)) throw new Error(`The ids in this record are longer than an answer's ${ANSWER_BYTES} bytes.`)
  return cut
}
