// The fields of Claude Code's frames that Rollcall reads. Others pass unchecked, and sets of names stay open.

import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

const Id = Schema.NonEmptyString
const Text = nullish(Schema.String)
const Flag = nullish(Schema.Boolean)
const Count = nullish(WireCount)
const Anything = Schema.optional(Schema.Unknown)

export const TaskLine = Schema.Struct({ task_id: Id, run_id: Text, tool_use_id: Text })
export type TaskLine = typeof TaskLine.Type

export const ListedTask = Schema.Struct({
  ...TaskLine.fields,
  task_type: Text,
  description: Text,
  subagent_type: Text,
  parent_task_id: Text,
  ambient: Flag,
})
export type ListedTask = typeof ListedTask.Type

export const TaskStarted = Schema.Struct({
  ...ListedTask.fields,
  prompt: Text,
  is_backgrounded: Flag,
  owned_by_subagent: Flag,
  spawn_depth: Count,
  uuid: Text,
})
export type TaskStarted = typeof TaskStarted.Type

export const TaskList = Schema.Struct({
  tasks: Schema.Array(ListedTask),
  waiting_task_ids: nullish(Schema.Array(Id)),
})

/** `total_tokens` is the size of the latest request, not spend. */
const TaskUsage = nullish(Schema.Struct({ total_tokens: Count, tool_uses: Count }))

export const WorkflowEntry = Schema.Struct({
  type: Schema.String,
  agentId: Text,
  label: Text,
  model: Text,
  state: Text,
  attempt: Count,
  tokens: Count,
  toolCalls: Count,
  lastToolName: Text,
  promptPreview: Text,
  resultPreview: Text,
  error: Text,
  endedWithRun: Text,
  phaseTitle: Anything,
})
export type WorkflowEntry = typeof WorkflowEntry.Type

export const TaskProgress = Schema.Struct({
  ...TaskLine.fields,
  description: Text,
  summary: Anything,
  usage: TaskUsage,
  workflow_progress: nullish(Schema.Array(WorkflowEntry)),
})

export const TaskUpdated = Schema.Struct({
  ...TaskLine.fields,
  patch: Schema.Struct({ status: Text, error: Text, is_backgrounded: Flag }),
})

export const TaskNotification = Schema.Struct({
  ...TaskLine.fields,
  status: Schema.String,
  summary: Text,
  /** The messages that `summary` was taken from. */
  report_message_uuids: Anything,
  reason: Text,
  output_file: Anything,
  task_type: Text,
  ambient: Flag,
  uuid: Text,
  usage: TaskUsage,
})
export type TaskNotification = typeof TaskNotification.Type

export const Usage = Schema.Struct({
  input_tokens: Count,
  cache_creation_input_tokens: Count,
  cache_read_input_tokens: Count,
  output_tokens: Count,
  cache_creation: Anything,
  output_tokens_details: Anything,
  server_tool_use: Anything,
  iterations: Anything,
})
export type Usage = typeof Usage.Type

export const Block = Schema.Struct({
  type: Schema.String,
  text: Text,
  thinking: Anything,
  id: Text,
  name: Text,
  input: Anything,
  tool_use_id: Text,
  content: Anything,
  is_error: Flag,
})
export type Block = typeof Block.Type

export const Message = Schema.Struct({
  message: Schema.Struct({
    id: Text,
    model: Text,
    content: Schema.Union(Schema.Array(Block), Schema.String),
    usage: nullish(Usage),
    stop_reason: Anything,
  }),
  uuid: Text,
  error: Anything,
  origin: Anything,
  tool_use_result: Anything,
  parent_tool_use_id: Anything,
  subagent_type: Anything,
})
export type Message = typeof Message.Type

/** The `tool_use_result` of a call that ran an agent. */
export const AgentResult = Schema.Struct({
  status: Schema.String,
  agentId: Id,
  agentType: Text,
  description: Text,
  prompt: Text,
  resolvedModel: Text,
  content: Anything,
  result: Text,
  outputFile: Anything,
  worktreePath: Anything,
  totalTokens: Count,
  totalToolUseCount: Count,
  usage: nullish(Usage),
})
export type AgentResult = typeof AgentResult.Type

export const ToolProgress = Schema.Struct({
  tool_name: Text,
  subagent_retry: nullish(Schema.Struct({ attempt: Count, max_retries: Count, error_category: Text })),
})

export const ControlRequest = Schema.Struct({
  request_id: Id,
  request: Schema.Struct({ subtype: Schema.String, tool_use_id: Text, tool_name: Text, description: Text }),
})

export const ControlCancel = Schema.Struct({ request_id: Id })

export const Result = Schema.Struct({
  is_error: Flag,
  result: Text,
  terminal_reason: Text,
  origin: Anything,
  num_turns: Anything,
  // A figure of the wrong shape must not hide the end of the turn.
  usage: Anything,
  total_cost_usd: Anything,
  modelUsage: Anything,
  model_usage_since_last_result: Anything,
  session_id: Anything,
  stop_reason: Anything,
  deferred_tool_use: Anything,
  uuid: Anything,
  errors: nullish(Schema.Array(Schema.Unknown)),
})
