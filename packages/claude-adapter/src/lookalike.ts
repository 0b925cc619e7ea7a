// Qwen Code's stream-json has the shape of Claude's and another meaning: its failed children would read as completed.

import { type Fields, fieldsOf, type Memory, type Translation } from "@agent-rollcall/core/adapter"

/** Only the answer to `initialize` and the first frame of a turn give it away. */
export const isQwens = ({ qwen_code_version: version, response }: Fields): boolean =>
  version !== undefined ||
  (response !== undefined && "can_handle_can_use_tool" in fieldsOf(fieldsOf(fieldsOf(response).response).capabilities))

/** Its saved rows have Claude's outer fields too. */
export const isQwensRow = (row: Fields): boolean =>
  Array.isArray(fieldsOf(row.message).parts) || (row.type === "system" && "systemPayload" in row)

const REFUSAL =
  "This is Qwen Code's stream-json and not Claude Code's, so its subagents are not read. Run `qwen --acp`, and use the ACP adapter."

/** Once a connection has shown itself as Qwen's, only its root is followed, and that says that it hides its children. */
export function unlessQwens(
  translate: (frame: unknown) => Translation,
  local: Memory,
): (frame: unknown) => Translation {
  let isForeign = local.get("foreign") !== undefined
  return (frame) => {
    const isNews = !isForeign && isQwens(fieldsOf(frame))
    const translation = translate(frame)
    if (!isNews && !isForeign) return translation
    isForeign = true
    local.set("foreign", "qwen")
    const root = local.get("root")
    const own = translation.signals.filter(({ id }) => id === root)
    return {
      threadId: translation.threadId,
      isRequest: translation.isRequest,
      problem: isNews ? REFUSAL : undefined,
      signals: root === undefined ? own : [...own, { type: "describe", id: root, hidesChildren: true }],
    }
  }
}
