// claude-agent-acp. A client that offers `subagents` gets each child as a session, in ACP's own way. For any other, a
// child is an `Agent` call, whose tool calls come on the root's session and whose words do not come at all.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { agentNameIn, updateIn } from "../agent.ts"
import { childOfCall, childOfHandle, stageOf } from "../children.ts"
import { type Dialect, parentOf, type Sighting } from "../context.ts"
import type { AcpCall } from "../dialect.ts"
import { contentText } from "../items.ts"
import { callSpendIn, detailsIn } from "./task.ts"

const LAUNCHED = /^Async agent launched successfully\.(?:[^\n]*\nagentId: (\w+))?/
const REJECTED = /The user doesn't want to proceed with this tool use|\[Request interrupted by user/
const TOOLS_USED = /^\s*<tools-used-before-summary>[^<]*<\/tools-used-before-summary>\s*/

const ownIn = (meta: unknown): Fields => fieldsOf(fieldsOf(meta).claudeCode)

const resultIn = (text: string): string | undefined => textOf(text.replace(TOOLS_USED, ""))

/** `toolResponse` tells the most. It comes one frame ahead of the call's end, and not at all in a load. */
function standingOf({ status, input, text, meta, listedAs }: AcpCall): Sighting | undefined {
  const { toolResponse, nonExecutionKind } = ownIn(meta)
  const { status: answer, content } = fieldsOf(toolResponse)
  const launch = status === "completed" ? LAUNCHED.exec(text) : null
  if (answer === "async_launched" || launch) return { state: "background", handle: launch?.[1] }
  if (answer === "completed" && Array.isArray(content)) {
    return { state: "completed", result: resultIn(content.map(contentText).join("")) }
  }
  if (status === "completed") return { state: "completed", result: resultIn(text) }
  if (status !== "failed") return listedAs !== undefined || input.prompt ? { state: "running" } : undefined
  if (listedAs === undefined && nonExecutionKind) return undefined
  if (nonExecutionKind === "user-rejected" || REJECTED.test(text)) return { state: "interrupted" }
  return { state: "failed", error: textOf(text.replace(/^```\n|\n```$/g, "")) }
}

export const claude: Dialect = {
  name: "claude",
  detect: (frame) =>
    /claude-(?:agent|code)-acp$/.test(agentNameIn(frame)) || "claudeCode" in fieldsOf(updateIn(frame)._meta),
  capabilities: { subagents: {} },
  cancelEndsBackground: true,
  promptAwaitsBackground: true,
  phrases: [LAUNCHED, REJECTED],
  ownerOf: ({ _meta }) => textOf(ownIn(_meta).parentToolUseId),
  childIn(call, caller) {
    const { toolName, toolResponse } = ownIn(call.meta)
    const { agentId, resumedAgentId, resolvedModel, agentType, outputFile } = fieldsOf(toolResponse)
    const id = childOfHandle(caller, textOf(resumedAgentId))
    if (id !== undefined) return { id, resumes: true, state: "background" }
    const standing = toolName === "Agent" || toolName === "Task" ? standingOf(call) : undefined
    if (standing === undefined) return undefined
    const details = detailsIn(call.input)
    return {
      ...standing,
      ...details,
      role: details.role ?? textOf(agentType),
      model: textOf(resolvedModel),
      outputFile: textOf(outputFile),
      handle: textOf(agentId) ?? standing.handle,
      // A grandchild shows only its start and its end.
      hidesChildren: parentOf(caller) !== undefined,
    }
  },
  read(_method, params, caller) {
    const { sessionUpdate, toolCallId, _meta } = fieldsOf(params.update)
    // Only this ties a child's session to the call that spawned it.
    const spawnCallId = sessionUpdate === "config_option_update" ? textOf(ownIn(_meta).parentToolUseId) : undefined
    if (spawnCallId !== undefined) return [{ type: "describe", id: caller.id, spawnCallId }]
    const { usage } = fieldsOf(ownIn(_meta).toolResponse)
    const child = usage === undefined ? undefined : childOfCall(caller, textOf(toolCallId) ?? "")
    // It is the last model call's alone.
    return child === undefined || stageOf(child) === undefined ? [] : callSpendIn(usage, child)
  },
}
