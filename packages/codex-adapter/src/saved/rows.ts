// The rows of a rollout: how its items are spelled, and the rows that can be skipped.

import { type Fields, fieldsOf, isRecord, parseJson, textOf } from "@agent-rollcall/core/adapter"
import { asText } from "@agent-rollcall/core/internal"
import { liveCollabCall } from "../collab.ts"

export const textIn = (content: unknown): string =>
  Array.isArray(content) ? content.map((part) => textOf(fieldsOf(part).text) ?? "").join("") : ""

export function timeOf(stamp: unknown): number | undefined {
  const time = typeof stamp === "string" ? Date.parse(stamp) : NaN
  return Number.isNaN(time) ? undefined : time
}

/** Tools take and give JSON as text, but may also answer in prose. */
export const objectIn = (text: unknown): Fields =>
  typeof text === "string" && text.trimStart().startsWith("{") ? fieldsOf(parseJson(text)) : {}

// A rollout spells items differently from `codex app-server`. Respelled, they go through the same readers.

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
      return {
        ...item,
        agentThreadId: item.agent_thread_id,
        agentPath: item.agent_path,
        reasoningEffort: item.reasoning_effort,
      }
    case "Reasoning":
      return { id: item.id, summary: item.summary_text, content: item.raw_content }
    case "CommandExecution":
      return {
        id: item.id,
        status: item.status,
        command: Array.isArray(item.command) ? item.command.map(asText).map(quoted).join(" ") : item.command,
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

// How the rows that need no parsing begin. The groups are the time, two kinds that say something only at times, the
// type of what the model did or got back, and the first character of a compaction's summary.

const ID = String.raw`(?:"id":"[\w-]+",)?`

const messageOf = (roles: string): string => `message",${ID}"role":"(?:${roles})"`

const NO_NOTICE = String.raw`,"content":\[\{"type":"input_text","text":"(?!<subagent_notification|["\\])`

const silent = (...responseItems: ReadonlyArray<string>): RegExp =>
  new RegExp(
    String.raw`^\{"timestamp":"([\w:.+-]+)",(?:"ordinal":\d+,)?"type":"(?:world_state"|(turn_context)"|` +
      String.raw`event_msg","payload":\{"type":"(?:thread_settings_applied|agent_reasoning|agent_message|(token_count))"|` +
      String.raw`response_item","payload":\{"type":"(?:${messageOf("user")}${NO_NOTICE}|${messageOf("developer")}|` +
      String.raw`(?=(\w+)")(?:${['reasoning"', ...responseItems].join("|")}))|` +
      String.raw`compacted","payload":\{"message":"(.))`,
  )

export const SILENT_IN_LEGACY = silent()

export const SILENT = silent(
  messageOf("assistant"),
  `function_call",${ID}"name":"(?!followup_task"|[^"]*[sS]pawn)`,
  `function_call_output"`,
  `custom_tool_call(?:_output)?"`,
)
