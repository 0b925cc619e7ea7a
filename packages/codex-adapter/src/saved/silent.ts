// How the rows that say nothing begin. The groups are the time, and two kinds that say something only at times.

const ID = String.raw`(?:"id":"[\w-]+",)?`

const messageOf = (roles: string): string => `message",${ID}"role":"(?:${roles})"`

const NO_NOTICE = String.raw`,"content":\[\{"type":"input_text","text":"(?!<subagent_notification|["\\])`

const silent = (...responseItems: ReadonlyArray<string>): RegExp =>
  new RegExp(
    String.raw`^\{"timestamp":"([\w:.+-]+)",(?:"ordinal":\d+,)?"type":"(?:world_state"|compacted"|(turn_context)"|` +
      String.raw`event_msg","payload":\{"type":"(?:thread_settings_applied|agent_reasoning|agent_message|(token_count))"|` +
      String.raw`response_item","payload":\{"type":"(?:reasoning"|${messageOf("user")}${NO_NOTICE}|` +
      `${responseItems.join("|")}))`,
  )

export const SILENT_IN_LEGACY = silent(messageOf("developer"))

export const SILENT = silent(
  messageOf("developer|assistant"),
  `function_call",${ID}"name":"(?!followup_task"|[^"]*[sS]pawn)`,
  `function_call_output"`,
  `custom_tool_call(?:_output)?"`,
)
