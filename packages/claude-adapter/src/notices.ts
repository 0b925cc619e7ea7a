// The text by which Claude tells a caller that a background task has ended.

import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import { contentText } from "./messages.ts"

export interface Notice {
  readonly id: string
  readonly callId: string | undefined
  readonly status: string
  /** Shells end in notices too. */
  readonly isOfAgent: boolean
  readonly name: string | undefined
  readonly summary: string | undefined
  readonly result: string | undefined
  readonly outputFile: string | undefined
  readonly contextTokens: number | undefined
  readonly toolCalls: number | undefined
  /** The same for each copy of one notice: it is saved when it is queued, and again when it is delivered. */
  readonly key: string
}

const OPENING = /<(?:task|agent)-notification>/
const NEXT = /(?<=<\/(?:task|agent)-notification>)\s*(?=<(?:task|agent)-notification>)/
const ID = /<(?:task|agent)-id>([^<]+)<\//g
/** Among the ids of the tasks that a dead process left behind, Claude puts markers of its own. */
const MARKER = "__orphan_summary"
const NAME = /^(?:Background a|A)gent "(.*)" /
const SEVERAL_AGENTS = /^\d+ background agents? /
const PEER_PREAMBLE = /^Another Claude session sent a message[^\n]*:\n/

/** `isLast`: the content may quote the closing tag. */
export function between(text: string, tag: string, isLast = false): string | undefined {
  const start = text.indexOf(`<${tag}>`)
  const end = isLast ? text.lastIndexOf(`</${tag}>`) : text.indexOf(`</${tag}>`, start)
  return start < 0 || end < start ? undefined : text.slice(start + tag.length + 2, end)
}

const unescaped = (text: string | undefined): string | undefined =>
  text?.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&")

function numberIn(text: string, tag: string): number | undefined {
  const digits = between(text, tag) ?? ""
  return /^\d{1,15}$/.test(digits) ? Number(digits) : undefined
}

function parse(text: string): Array<Notice> {
  // The result may quote any tag, so the others are looked for around it.
  const result = between(text, "result", true)
  const head = result === undefined ? text : text.slice(0, text.indexOf("<result>"))
  const tail = result === undefined ? text : text.slice(text.lastIndexOf("</result>"))
  const [callId, status, summary] = ["tool-use-id", "status", "summary"].map((tag) => unescaped(between(head, tag)))
  if (!status) return []
  const name = NAME.exec(summary ?? "")?.[1]
  const told = {
    callId,
    status,
    isOfAgent: name !== undefined || SEVERAL_AGENTS.test(summary ?? "") || text.startsWith("<agent-"),
    name,
    summary,
    result: unescaped(result),
    outputFile: unescaped(between(head, "output-file")),
    contextTokens: numberIn(tail, "subagent_tokens") ?? numberIn(tail, "total_tokens"),
    toolCalls: numberIn(tail, "tool_uses"),
    key: [callId, status, result?.length, between(tail, "usage")].join(),
  }
  // A summary quotes a title, or a shell's command.
  const ids = [...(head.split("<summary>", 1)[0] ?? "").matchAll(ID)].map(([, id = ""]) => id)
  return ids.filter((id) => !id.startsWith(MARKER)).map((id) => ({ id, ...told }))
}

function textIn(row: Fields): string {
  if (row.type === "queue-operation") return row.operation === "enqueue" ? contentText(row.content) : ""
  if (row.type === "user") return contentText(fieldsOf(row.message).content)
  const attachment = fieldsOf(row.attachment)
  return attachment.type === "queued_command" ? contentText(attachment.prompt) : ""
}

/** The text of a message to the file's thread, whether it is queued or delivered. */
export const messageIn = (row: Fields): string => textIn(row).trimStart().replace(PEER_PREAMBLE, "")

/** A prompt that quotes a notice is none. One that Claude marks as a notice may have a preamble. */
export function noticesIn(row: Fields): ReadonlyArray<Notice> {
  const text = textIn(row).trimStart()
  const isMarked = fieldsOf(row.origin).kind === "task-notification"
  const start = isMarked || text.startsWith("<") ? text.search(OPENING) : -1
  return start === 0 || (start > 0 && isMarked) ? text.slice(start).split(NEXT).flatMap(parse) : []
}
