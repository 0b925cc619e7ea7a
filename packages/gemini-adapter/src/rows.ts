// What one saved row says. A message is written again, whole and under the same id, each time that it changes.

import {
  type Fields,
  fieldsOf,
  type Memory,
  type SavedFile,
  type Signal,
  textOf,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { shapeChecker } from "@agent-rollcall/core/internal/shapes"
import { Message, type ToolCall } from "./wire.ts"

export interface Context {
  readonly file: SavedFile
  /** The same for all files of a session. */
  readonly memory: Memory
  readonly wants: Wants | undefined
}

export const checkMessage = shapeChecker(Message)

export const timeOf = (value: unknown): number | undefined => Date.parse(textOf(value) ?? "") || undefined

/** A message keeps its first time, while a call's moves on when it ends. */
export const latestTimeIn = ({ timestamp, toolCalls }: Message): number =>
  (toolCalls ?? []).reduce((latest, call) => Math.max(latest, timeOf(call.timestamp) ?? 0), Date.parse(timestamp))

/** Content is a text, a part or a list of either. */
export const textsIn = (content: unknown): Array<string> =>
  [content]
    .flat()
    .flatMap((part) => textOf(part) ?? (fieldsOf(part).thought ? [] : (textOf(fieldsOf(part).text) ?? [])))

/** What a person typed. Gemini's own context and the results of tools are user messages too. */
export function promptIn({ type, content, displayContent }: Fields): string | undefined {
  const texts = type === "user" ? textsIn(displayContent ?? content) : []
  return textOf(texts.find((text) => !/^\s*<(?:session_context|hook_context|state_snapshot)>/.test(text))?.trim())
}

/** Gemini also saves messages that no model wrote, as when it shortens its history. */
export const isReply = ({ type, model, tokens }: Message): boolean => Boolean(tokens ?? (type === "gemini" && model))

export const isOver = ({ status }: ToolCall): boolean =>
  status === "success" || status === "error" || status === "cancelled"

export function outputOf({ result }: ToolCall): string {
  const responses = [result].flat().map((part) => fieldsOf(fieldsOf(fieldsOf(part).functionResponse).response))
  const said = responses.flatMap(({ output, error }) => textOf(error) ?? textOf(output) ?? [])
  return [...said, ...textsIn(result)].join("\n")
}

/** A call that a child may not make stays `scheduled`, and only the next message has its error. */
export const errorsIn = ({ content }: Message): Array<{ readonly id: string; readonly output: string }> =>
  [content].flat().flatMap((part) => {
    const { id, response } = fieldsOf(fieldsOf(part).functionResponse)
    const output = textOf(fieldsOf(response).error)
    return typeof id === "string" && output !== undefined ? [{ id, output }] : []
  })

/** Null tokens say that the figure has not come. A message that only holds calls has none to come. */
export function spendIn({ id: messageId, tokens: figure, model }: Message, id: string): Array<Signal> {
  if (figure === undefined) return []
  const reasoningTokens = figure?.thoughts ?? 0
  const inputTokens = (figure?.input ?? 0) + (figure?.tool ?? 0)
  const outputTokens = (figure?.output ?? 0) + reasoningTokens
  const cachedInputTokens = Math.min(figure?.cached ?? 0, inputTokens)
  const tokens = { inputTokens, cachedInputTokens, outputTokens, ...(reasoningTokens > 0 && { reasoningTokens }) }
  const exact = figure === null || inputTokens + outputTokens === figure.total
  return [{ type: "call", id, messageId, tokens, exact, model }]
}

/** A child hands in one argument, whose form its definition decides. The built-in generalist's is `{ response }`. */
export function resultIn(value: unknown): string | undefined {
  const values = Object.values(fieldsOf(value))
  const [only] = values
  if (values.length === 1 && typeof only === "string") return only
  try {
    return typeof value === "string" ? value : JSON.stringify(value)
  } catch {
    // It is nested too deep to print.
    return undefined
  }
}
