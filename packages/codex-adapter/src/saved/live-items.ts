// A rollout spells items differently from `codex app-server`. Respelled, they go through the same readers.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"
import { textIn } from "./rows.ts"

const camel = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())

/** Saved as `"running"` or `{ completed: text }`; `codex exec` has the live shape. */
export function liveState(state: unknown): Fields {
  if (!isRecord(state)) return { status: state }
  if ("status" in state) return state
  const [status, message] = Object.entries(state)[0] ?? []
  return { status, message }
}

export const liveCollabCall = (item: Fields): Fields => ({
  id: item.id,
  tool: camel(textOf(item.tool) ?? ""),
  status: item.status,
  receiverThreadIds: item.receiver_thread_ids,
  prompt: item.prompt,
  model: item.model,
  agentsStates: Object.fromEntries(
    Object.entries(fieldsOf(item.agents_states)).map(([id, state]) => [id, liveState(state)]),
  ),
})

function quoted(word: string): string {
  if (/^[\w+\-./:@\]]+$/.test(word)) return word
  if (!word.includes("'")) return `'${word}'`
  return /[$`!^]/.test(word) ? `'${word.replaceAll("'", `'"'"'`)}'` : `"${word.replace(/["\\]/g, "\\$&")}"`
}

/** Not `fileURLToPath`: the file may come from another system than this one. */
function pathOf(place: unknown): unknown {
  if (typeof place !== "string" || !place.startsWith("file:///")) return place
  try {
    return decodeURIComponent(place.replace(/^file:\/\/(?:\/(?=[A-Za-z]:))?/, ""))
  } catch {
    return place
  }
}

/** Always a new object. */
function respelled(item: Fields): Fields {
  switch (item.type) {
    case "AgentMessage":
      return { id: item.id, text: textIn(item.content) }
    case "CollabAgentToolCall":
      return liveCollabCall(item)
    case "SubAgentActivity":
      return { ...item, agentThreadId: item.agent_thread_id, agentPath: item.agent_path }
    case "CommandExecution":
      return {
        id: item.id,
        status: item.status,
        command: Array.isArray(item.command) ? item.command.map(String).map(quoted).join(" ") : item.command,
        cwd: pathOf(item.cwd),
        aggregatedOutput: item.aggregated_output,
        exitCode: item.exit_code,
      }
    case "FileChange":
      return isRecord(item.changes)
        ? { ...item, changes: Object.entries(item.changes).map(([path, change]) => ({ ...fieldsOf(change), path })) }
        : { ...item }
    case "DynamicToolCall":
      return { ...item, contentItems: item.content_items }
    case "ImageGeneration":
      return { ...item, revisedPrompt: item.revised_prompt, savedPath: item.saved_path }
    case "Sleep":
      return { ...item, durationMs: item.duration_ms }
    case "ImageView":
      return { ...item, path: pathOf(item.path) }
    default:
      return { ...item }
  }
}

const TYPE_OF_EXTENSION = new Map<unknown, string>([
  ["clock.sleep", "sleep"],
  ["image_gen.generation", "imageGeneration"],
  ["web.search", "webSearch"],
])

export const liveItem = (item: Fields & { readonly type: string }): Fields & { readonly type: string } =>
  Object.assign(respelled(item), {
    type: TYPE_OF_EXTENSION.get(item.kind) ?? item.type.charAt(0).toLowerCase() + item.type.slice(1),
  })
