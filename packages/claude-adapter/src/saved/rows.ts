// What one saved row says. Most say nothing of a child, so they are read loosely, and not held to a Schema.

import { type Fields, fieldsOf, type RunKey, textOf } from "@agent-rollcall/core/adapter"
import { blocksOf, contentText } from "../messages.ts"
import type { Message } from "../wire.ts"

export function timeOfRow({ timestamp }: Fields): number | undefined {
  const at = typeof timestamp === "string" ? Date.parse(timestamp) : NaN
  return Number.isNaN(at) ? undefined : at
}

/** Run ids are not saved, so a child's file and its parent's both count runs from 1. */
export const nthRun = (count: number): RunKey => ({ key: String(Math.max(count, 1)).padStart(6, "0"), sorts: true })

const QUIET_TYPE = String.raw`"type":"(?:api-request-(?:shape|blob|route)|file-history-snapshot|last-prompt|tools-used)"`
const QUIET_ATTACHMENT =
  String.raw`"parentUuid":(?:null|"[\w-]+"),"isSidechain":(?:true|false),(?:"agentId":"[\w-]+",)?` +
  String.raw`"attachment":\{"type":"(?!queued_command")\w+"`
const QUIET = new RegExp(String.raw`^\{(?:${QUIET_TYPE}|${QUIET_ATTACHMENT})[,}]`)

/** Copies of the system prompt and of each request's content: most of a file's bytes. */
export const isQuiet = (text: string): boolean => QUIET.test(text) && text.endsWith("}")

const ATTEMPT = /^\{"type":"api-request",(?:"\w+":"[^"\\]*",)*?"id":"([\w-]+)"[,}]/

/** The id of an attempt at a request, which is all that a root's reader needs of that row. */
export const attemptIn = (text: string): string | undefined =>
  text.endsWith("}") ? ATTEMPT.exec(text)?.[1] : undefined

export const HOOK_FEEDBACK = /^(?:Subagent)?Stop hook feedback/
export const CUT_OFF = /^Your response above was cut off mid-stream/

// What a model's reply says about the end of a run. Each block of a reply has a row of its own.

/** `maybe_answer` has text and no tool call so far. Older versions often save no stop reason. */
export type ReplyState = "none" | "work" | "maybe_answer" | "answer" | "out_of_tokens"

/** In auto mode a child reports by a tool call. */
export interface Handback {
  readonly callId: string
  readonly report: string | undefined
}

export const isLastReason = (stopReason: string | undefined): boolean =>
  stopReason === "end_turn" || stopReason === "stop_sequence"

/** A stream that broke is saved with a made-up stop reason and the opening usage, and lacks what only its end brings. */
export const wasCut = (row: Fields): boolean => "requestRef" in row && !("stop_details" in fieldsOf(row.message))

export function handbackIn(line: Message): Handback | undefined {
  const call = blocksOf(line).find(({ type, name }) => type === "tool_use" && name === "SubagentHandback")
  return call?.id ? { callId: call.id, report: textOf(fieldsOf(call.input).message) } : undefined
}

/** `before` is what the earlier rows of the same reply came to. */
export function replyAfter(before: ReplyState, line: Message, stopReason: string | undefined): ReplyState {
  if (before === "answer" || isLastReason(stopReason) || handbackIn(line) !== undefined) return "answer"
  if (stopReason === "max_tokens") return "out_of_tokens"
  const types = blocksOf(line).map(({ type }) => type)
  if (stopReason !== undefined || types.includes("tool_use")) return "work"
  return before === "none" && types.includes("text") ? "maybe_answer" : before
}

// What a child was told. Claude wraps a follow-up, and the task of a workflow's agent, in words of its own.

const FOLLOW_UP = /^[^\n]* sent a message while you were working:\n([^]*)\n\nAddress this before [^\n]*$/
const WORKFLOW_PREAMBLE = /^\[Workflow harness[^\n]*\n/

export function promptIn(text: string): string {
  if (WORKFLOW_PREAMBLE.test(text)) return text.replace(WORKFLOW_PREAMBLE, "").replace(/^ {2}/gm, "")
  return FOLLOW_UP.exec(text)?.[1] ?? text
}

/** A message that reached a child at work. The notices of its own tasks come in the same way. */
export function steeringIn({ attachment }: Fields): string | undefined {
  const { type, prompt, commandMode } = fieldsOf(attachment)
  const text = type === "queued_command" && commandMode !== "task-notification" ? contentText(prompt) : ""
  return /^\s*<(?:task|agent)-notification>/.test(text) ? undefined : textOf(text)
}

// A forked child's file refers to its parent's history, and then copies the parent's message that made the fork.

const PREAMBLE = /^<fork-boilerplate>[^]*?<\/fork-boilerplate>\s*(?:Your directive: )?/

export class Fork {
  #isCopying = false

  /** Given each row in turn, gives the part that is the child's own. Undefined for a row of its parent's. */
  ownPartOf(row: Fields): Fields | undefined {
    this.#isCopying ||= row.type === "fork-context-ref"
    if (!this.#isCopying) return row
    if (row.type !== "user") return undefined
    this.#isCopying = false
    // The prompt shares its row with a stand-in for the result of the parent's call.
    const message = fieldsOf(row.message)
    return { ...row, message: { ...message, content: contentText(message.content).replace(PREAMBLE, "") } }
  }
}
