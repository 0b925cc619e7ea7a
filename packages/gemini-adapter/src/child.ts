// A child's own file. It shows a success, and nothing of any other end.

import { type Fields, fieldsOf, type Item, parseJson, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { noteChild, ONLY_RUN as run } from "./calls.ts"
import type { Message, ToolCall } from "./wire.ts"
import { type Context, errorsIn, isOver, isReply, outputOf, resultIn, spendIn, textsIn } from "./rows.ts"

function itemsOf(call: ToolCall): Array<Item> {
  const { id, name, args, status } = call
  const asked: Item = { kind: "tool_call", id, name, input: args ?? {} }
  return isOver(call)
    ? [asked, { kind: "tool_result", id, output: outputOf(call), isError: status !== "success" }]
    : [asked]
}

function thoughtsIn({ id: messageId, thoughts }: Message, id: string): Array<Signal> {
  const lines = (thoughts ?? []).map(fieldsOf).flatMap(({ subject, description }) => [subject, description])
  const text = lines.filter(textOf).join("\n")
  return text === "" ? [] : [{ type: "thought", id, item: { kind: "reasoning", id: `${messageId}:thought`, text } }]
}

function readReply(message: Message, { file: { id }, memory, wants }: Context): Array<Signal> {
  const text = textsIn(message.content).join("")
  const calls = message.toolCalls ?? []
  const handedIn = calls.find(({ name, status }) => name === "complete_task" && status === "success")
  const result = resultIn(Object.values(fieldsOf(handedIn?.args))[0])
  if (result !== undefined) memory.set(`result:${id}`, result)
  const said: Array<Item> = text === "" ? [] : [{ kind: "text", id: message.id, role: "assistant", text }]
  return [
    { type: "describe", id, model: message.model },
    ...(wants?.thoughts ? thoughtsIn(message, id) : []),
    ...[...said, ...calls.flatMap(itemsOf)].map((item): Signal => ({ type: "output", id, run, item, isCounted: true })),
    ...spendIn(message, id),
  ]
}

export function readChildMessage(message: Message, parentId: string, context: Context): Array<Signal> {
  const { file, memory } = context
  const { id } = file
  const begun = readChildFields({ sessionId: id }, context)
  if (isReply(message)) return [...begun, ...readReply(message, context)]
  // The project's memory may come before the prompt.
  const text = message.type === "user" ? textsIn(message.content).at(-1) : undefined
  const errors = errorsIn(message).map((error): Item => ({ kind: "tool_result", ...error, isError: true }))
  if (text === undefined) return [...begun, ...errors.map((item): Signal => ({ type: "output", id, run, item }))]
  const said: Signal = { type: "output", id, run, item: { kind: "text", id: message.id, role: "user", text } }
  if (memory.get(`prompt:${id}`) !== undefined) return [...begun, said]
  const ended = noteChild(parentId, text, Date.parse(message.timestamp), context)
  return [...begun, { type: "describe", id, prompt: text }, said, ...ended]
}

/** Only a child that reached its goal gets a summary, which is the first 200 characters of its result. */
export function readChildFields({ sessionId, summary }: Fields, { file, memory, wants }: Context): Array<Signal> {
  const { id, parentId, cwd } = file
  const signals: Array<Signal> = []
  if (sessionId !== undefined && parentId !== null && memory.get(`begun:${id}`) === undefined) {
    memory.set(`begun:${id}`, "")
    signals.push({ type: "register", id, parentId, cwd }, { type: "run", id, run })
  }
  if (typeof summary !== "string") return signals
  const result = memory.get(`result:${id}`) ?? resultIn(parseJson(summary) ?? summary)
  // It was handed to a tool, so no message has it.
  if (result !== undefined && wants?.thoughts) {
    signals.push({ type: "thought", id, item: { kind: "text", id: "result", role: "assistant", text: result } })
  }
  return [...signals, { type: "report", id, run, status: "completed", result }]
}
