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
