// What a thread says and does, as provider-neutral items.

import { fieldsOf, type OutputSignal, type Signal } from "@agent-rollcall/core/adapter"
import { shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { printJson } from "@agent-rollcall/core/internal"
import { type ItemContext, readActivity, readCollabCall } from "./collab.ts"
import { type Reading, runOf } from "./context.ts"
import { noteEditing } from "./requests.ts"
import { readReasoning } from "./thoughts.ts"
import { AgentMessage, ToolItem, UserMessage } from "./wire.ts"

type ItemReader = (item: unknown, context: ItemContext) => Reading

const output = (context: ItemContext, { item, activity }: Pick<OutputSignal, "item" | "activity">): OutputSignal => ({
  type: "output",
  id: context.threadId,
  run: runOf(context.turnId),
  item,
  activity,
  dropsDraft: item?.kind === "tool_call",
})

const readAgentMessage = shapeHandler(AgentMessage, ({ id, text }, context: ItemContext) => [
  context.isDone
    ? output(context, { item: { kind: "text", id, role: "assistant", text }, activity: null })
    : output(context, { activity: "Writing" }),
])

const readUserMessage = shapeHandler(UserMessage, ({ id, content }, context: ItemContext): Array<Signal> => {
  if (!context.isDone) return []
  const text = content
    .map((part) => part.text)
    .filter((text) => typeof text === "string")
    .join("\n")
  return [
    output(context, { item: { kind: "text", id, role: "user", text } }),
    { type: "describe", id: context.threadId, prompt: text },
  ]
})

function outputOf({ aggregatedOutput, result, contentItems, error }: ToolItem): string {
  const value = aggregatedOutput ?? error ?? result ?? contentItems ?? ""
  return typeof value === "string" ? value : printJson(value)
}

const hasFailed = ({ status, exitCode, success, failure }: ToolItem): boolean =>
  status === "failed" || status === "declined" || success === false || Boolean(exitCode || failure)

interface Described {
  readonly name: string
  readonly input: unknown
  readonly activity: string
  readonly output?: string
}

const tool = (describe: (item: ToolItem, context: ItemContext) => Described): ItemReader =>
  shapeHandler(ToolItem, (item, context: ItemContext) => {
    const { id } = item
    const { name, input, activity, output: given } = describe(item, context)
    const call = output(context, { item: { kind: "tool_call", id, name, input }, activity })
    if (!context.isDone) return [call]
    const result = { kind: "tool_result", id, output: given ?? outputOf(item), isError: hasFailed(item) } as const
    // The call is given again, in case its start was missed.
    return [call, output(context, { item: result, activity: null })]
  })

const readNamedTool = tool((item) => {
  const name = [item.server, item.tool].filter(Boolean).join("/")
  return { name, input: item.arguments, activity: `Calling ${name}` }
})

const readFileChange = tool(({ id, changes }, context) => {
  const paths = changes?.map(({ path }) => path).join(", ") ?? ""
  noteEditing(context, context.threadId, id, context.isDone ? undefined : paths)
  return { name: "fileChange", input: { changes }, activity: `Editing ${paths}` }
})

/** Its `result` is the whole image, which is left out. */
const readImageGeneration = tool(({ revisedPrompt, savedPath, failure }) => ({
  name: "imageGeneration",
  input: { prompt: revisedPrompt },
  activity: "Generating an image",
  output: failure ? printJson(failure) : (savedPath ?? ""),
}))

const readCompactionAsTool = tool(() => ({ name: "contextCompaction", input: {}, activity: "Compacting its context" }))

/** Codex does this by itself: it is no answer of the model that a figure must follow, and changes no result. */
const readCompaction: ItemReader = (item, context) => {
  const reading = readCompactionAsTool(item, context)
  return reading instanceof WrongShape
    ? reading
    : reading.map((signal) => ({ ...signal, isCounted: true, dropsDraft: false }))
}

const readThinking: ItemReader = (item, context) => {
  const { threadId, turnId, isDone, wants } = context
  const progress = output(context, { activity: isDone ? null : "Thinking" })
  return isDone && wants?.thoughts ? [progress, ...readReasoning(threadId, turnId, fieldsOf(item))] : [progress]
}

/** The ids that Codex makes up when it rebuilds items from legacy history. */
export const MIGRATED_ITEM_ID = /^item-\d+$/

export const ITEM_READERS = new Map<string, ItemReader>([
  ["subAgentActivity", readActivity],
  ["collabAgentToolCall", readCollabCall],
  ["agentMessage", readAgentMessage],
  ["plan", readAgentMessage],
  ["userMessage", readUserMessage],
  ["reasoning", readThinking],
  [
    "commandExecution",
    tool(({ command, cwd }) => ({ name: "shell", input: { command, cwd }, activity: `Running ${command ?? ""}` })),
  ],
  ["fileChange", readFileChange],
  ["mcpToolCall", readNamedTool],
  ["dynamicToolCall", readNamedTool],
  ["webSearch", tool(({ query }) => ({ name: "webSearch", input: { query }, activity: `Searching ${query ?? ""}` }))],
  ["imageView", tool(({ path }) => ({ name: "imageView", input: { path }, activity: `Viewing ${path ?? ""}` }))],
  ["imageGeneration", readImageGeneration],
  ["sleep", tool(({ durationMs }) => ({ name: "sleep", input: { durationMs }, activity: "Sleeping" }))],
  ["contextCompaction", readCompaction],
])
