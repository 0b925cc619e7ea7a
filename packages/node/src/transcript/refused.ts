// Streams that are known, and not read: they do not tell how their subagents end, while the same agents' ACP tells more.

import type { Fields } from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"

const isQwens = ({ qwen_code_version: version, response }: Fields): boolean =>
  version !== undefined || "can_handle_can_use_tool" in fieldsOf(fieldsOf(fieldsOf(response).response).capabilities)

const isGeminis = ({ type, timestamp, session_id: sessionId, tool_id: toolId }: Fields): boolean =>
  typeof timestamp === "string" &&
  (type === "init" ? typeof sessionId === "string" : type === "tool_use" && typeof toolId === "string")

/** Why the stream that this frame is from is not read, if it is one of those. */
export function refusalOf(frame: Fields): string | undefined {
  const [title, command] = isQwens(frame) ? ["Qwen Code", "qwen"] : isGeminis(frame) ? ["Gemini CLI", "gemini"] : []
  return (
    title &&
    `This is ${title}'s stream-json, which Rollcall does not read. Run \`${command} --acp\` instead, or replay its saved session.`
  )
}
