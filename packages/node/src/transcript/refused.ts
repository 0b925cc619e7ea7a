// Streams that are known, and not read: they do not tell how their subagents end, while the same agents' ACP tells more.

import type { Fields } from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"

const isQwens = ({ qwen_code_version: version, response }: Fields): boolean =>
  version !== undefined || "can_handle_can_use_tool" in fieldsOf(fieldsOf(fieldsOf(response).response).capabilities)

/** The field that each of its frames has beside `type` and `timestamp`. */
const GEMINI_FIELDS = new Map<unknown, string>([
  ["init", "session_id"],
  ["message", "role"],
  ["tool_use", "tool_id"],
  ["tool_result", "tool_id"],
])

const isGeminis = (frame: Fields): boolean =>
  typeof frame.timestamp === "string" && typeof frame[GEMINI_FIELDS.get(frame.type) ?? ""] === "string"

/** Why the stream that this frame is from is not read, if it is one of those. */
export function refusalOf(frame: Fields): string | undefined {
  const [title, command] = isQwens(frame) ? ["Qwen Code", "qwen"] : isGeminis(frame) ? ["Gemini CLI", "gemini"] : []
  return (
    title &&
    `This is ${title}'s stream-json, which Rollcall does not read. Run \`${command} --acp\` instead, or replay its saved session.`
  )
}
