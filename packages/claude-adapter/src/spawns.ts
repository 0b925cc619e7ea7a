// What looks like a spawn, live or saved. It is loose on purpose, so that it outlasts a change which the readers miss.

import { type Fields, fieldsOf, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import { isAgentTool } from "./identities.ts"
import { contentText } from "./messages.ts"

function isSpawn({ name, input }: Fields): boolean {
  const tool = textOf(name) ?? ""
  const { subagent_type: role, prompt, resume } = fieldsOf(input)
  return !resume && (isAgentTool(tool) || (role !== undefined && prompt !== undefined && !tool.startsWith("mcp__")))
}

function signOf(block: Fields): SpawnSign | undefined {
  const { id, tool_use_id: answered } = block
  if (typeof answered !== "string")
    return typeof id === "string" && isSpawn(block) ? { id, state: "called" } : undefined
  if (block.is_error !== true) return { id: answered, state: "returned" }
  // A call that was cut short may have had its child by then.
  return contentText(block.content).startsWith("[Request interrupted") ? undefined : { id: answered, state: "refused" }
}

export function spawnsIn({ message, toolUseResult }: Fields): Array<SpawnSign> | undefined {
  const { content } = fieldsOf(message)
  if (Array.isArray(content)) {
    let signs: Array<SpawnSign> | undefined
    for (const block of content) {
      const sign = signOf(fieldsOf(block))
      if (sign !== undefined) (signs ??= []).push(sign)
    }
    return signs
  }
  const id = textOf(fieldsOf(toolUseResult).agentId)
  return id === undefined
    ? undefined
    : [
        { id, state: "called" },
        { id, state: "returned" },
      ]
}
