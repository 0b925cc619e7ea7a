// What one saved row says. A root's rows and a child's have the same form.

import {
  type EndStatus,
  type Fields,
  fieldsOf,
  type RunKey,
  type Signal,
  type SpawnSign,
  textOf,
  type Tokens,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { Shape, type Usage } from "./wire.ts"

const checkShape = shapeChecker(Shape)

export type Row = typeof Shape.Type & Fields & { readonly at: number }

export const ENDS: ReadonlyMap<unknown, EndStatus> = new Map([
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "interrupted"],
])

export const timeOf = (value: unknown): number | undefined => Date.parse(textOf(value) ?? "") || undefined

/** A run is known by the time of its first row. */
export const runFrom = (at: number): RunKey => ({ key: String(at).padStart(16, "0"), sorts: true })

/** Claude Code's rows have the same outer fields, and `content` in place of `parts`. */
export const isRow = (row: Fields): boolean =>
  typeof row.sessionId === "string" &&
  "parentUuid" in row &&
  (Array.isArray(fieldsOf(row.message).parts) || (row.type === "system" && "systemPayload" in row))

export function textIn({ message }: Fields, isThought = false): string | undefined {
  const { parts } = fieldsOf(message)
  const own = (Array.isArray(parts) ? parts.map(fieldsOf) : []).filter(
    ({ thought }) => (thought === true) === isThought,
  )
  return textOf(own.flatMap(({ text }) => textOf(text) ?? []).join("\n"))
}

/** What a person typed. Notices are user rows too, with a subtype. */
export const promptIn = (row: Fields): string | undefined =>
  row.type === "user" && row.subtype === undefined ? textOf(textIn(row)?.trim()) : undefined

export interface Call {
  readonly id: string
  readonly name: string
  readonly input: unknown
}

export const callsIn = ({ uuid, message }: Row): Array<Call> =>
  (message?.parts ?? []).flatMap(({ functionCall: call }, index) =>
    call ? [{ id: call.id ?? `${uuid}:${index}`, name: call.name, input: call.args ?? {} }] : [],
  )

export interface Result {
  readonly id: string
  readonly name: string | undefined
  readonly output: string
  readonly isError: boolean
}

export const resultsIn = ({ uuid, message, toolCallResult }: Row): Array<Result> =>
  (message?.parts ?? []).flatMap(({ functionResponse: result }) => {
    if (!result) return []
    const { output, error } = fieldsOf(result.response)
    const id = result.id ?? textOf(fieldsOf(toolCallResult).callId) ?? uuid
    const text = textOf(error) ?? textOf(output) ?? ""
    return [{ id, name: result.name ?? undefined, output: text, isError: error !== undefined }]
  })

/** Whether the output includes the reasoning depends on the model's API, and only the total shows which. */
export function tokensOf(usage: typeof Usage.Type): Tokens {
  const [inputTokens, said, thought] = [
    usage.promptTokenCount ?? 0,
    usage.candidatesTokenCount ?? 0,
    usage.thoughtsTokenCount ?? 0,
  ]
  const outputTokens = usage.totalTokenCount === inputTokens + said + thought ? said + thought : said
  const cachedInputTokens = Math.min(usage.cachedContentTokenCount ?? 0, inputTokens)
  const reasoningTokens = Math.min(thought, outputTokens)
  return { inputTokens, cachedInputTokens, outputTokens, ...(reasoningTokens > 0 && { reasoningTokens }) }
}

/** For a row that stands for one call of a model. */
export function spendIn({ uuid, usageMetadata: usage, model }: Row, id: string, run: RunKey | undefined): Signal {
  const tokens = tokensOf(usage ?? {})
  const exact = tokens.inputTokens + tokens.outputTokens === usage?.totalTokenCount
  return { type: "call", id, run, messageId: uuid, tokens, exact, model: textOf(model) }
}

/** Earlier versions call the tool `task`. */
export const isSpawn = ({ name, input }: Call): boolean =>
  name === "agent" || name === "task" || "subagent_type" in fieldsOf(input)

const spawnsIn = (row: Row): Array<SpawnSign> => [
  ...callsIn(row).flatMap((call) => (isSpawn(call) ? [{ id: call.id, state: "called" } as const] : [])),
  ...resultsIn(row).map(({ id, isError }) => ({ id, state: isError ? "refused" : "returned" }) as const),
]

export const translatorOf =
  (threadId: string, read: (row: Row) => Array<Signal>) =>
  (value: unknown): Translation => {
    const fields = fieldsOf(value)
    // A branch begins with copies of another session's rows, whose children and spend are that session's.
    if (fields.forkedFrom) return { threadId, signals: [] }
    const checked = checkShape(value)
    if (checked instanceof WrongShape) {
      const lost: Array<Signal> =
        fields.type === "assistant" || fields.usageMetadata
          ? [{ type: "gap", id: threadId, reason: "partly_reported" }]
          : []
      return { threadId, ...skippedFrame("saved", checked), signals: lost }
    }
    const row = { ...fields, ...checked, at: Date.parse(checked.timestamp) }
    return { threadId, at: row.at, signals: read(row), spawns: spawnsIn(row) }
  }
