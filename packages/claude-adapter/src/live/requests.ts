// Claude's control requests, as the app sees them, and the app's answers in Claude's terms.

import type { Answer } from "@agent-rollcall/node"
import type { Asked } from "@agent-rollcall/node/adapter"
import { type Fields, fieldsOf, isRecord } from "@agent-rollcall/core/adapter"

export type Reply =
  | { readonly subtype: "success"; readonly response: unknown }
  | { readonly subtype: "error"; readonly error: string }

const success = (response: unknown): Reply => ({ subtype: "success", response })

function kindOf({ subtype, tool_name: tool }: Fields): Asked["kind"] {
  if (subtype === "can_use_tool") return tool === "AskUserQuestion" ? "input" : "approval"
  return subtype === "elicitation" ? "input" : "other"
}

/** A command is shown as it will run, never by the model's description of it. */
function summaryOf({ tool_name: tool, input, description, message }: Fields): string | null {
  const { command, file_path: path, url, questions } = fieldsOf(input)
  const question: unknown = Array.isArray(questions) && isRecord(questions[0]) ? questions[0].question : undefined
  const subject = [command, path, url, question, message, description].find((text) => typeof text === "string")
  return [tool, subject].filter((part) => typeof part === "string").join(": ") || null
}

export const askedBy = (request: Fields): Asked => ({
  provider: "claude",
  kind: kindOf(request),
  summary: summaryOf(request),
  method: String(request.subtype),
  params: request,
})

export function replyTo(request: Fields, answer: Answer): Reply {
  if (typeof answer === "object") return success(answer.raw)
  const isAllowed = answer === "allow"
  switch (request.subtype) {
    case "can_use_tool":
      return success(
        isAllowed
          ? { behavior: "allow", updatedInput: request.input }
          : { behavior: "deny", message: "The user declined this request." },
      )
    case "elicitation":
      return success({ action: isAllowed ? "accept" : "decline" })
    default:
      return { subtype: "error", error: `This client does not serve ${String(request.subtype)}.` }
  }
}
