// Single frames, with the fields and key order of Claude Code 2.1.358. Times are epoch milliseconds.

import type { ScenarioTokens } from "@agent-rollcall/core/adapter"

const MODEL = "claude-sonnet-4-5"
const ROLE = "general-purpose"
const iso = (at: number) => new Date(at).toISOString()

/** What every line has. */
export interface Stamp {
  readonly sessionId: string
  readonly uuid: string
  readonly at: number
}

/** One run of a child. */
export interface Task {
  readonly id: string
  readonly runId: string
  /** The Agent call that spawned the child. */
  readonly spawnCallId: string
  /** The call that started this run, if that was a later one. */
  readonly runCallId?: string | undefined
  readonly description: string
  readonly prompt: string
  readonly isBackground: boolean
  readonly startedAt: number
  /** For a grandchild or deeper. */
  readonly under?: { readonly parentId: string; readonly depth: number } | undefined
}

/** How far a child has come. */
export interface Progress {
  readonly contextTokens: number
  readonly toolUses: number
}

/** One call of a tool. */
export interface ToolCall {
  readonly id: string
  readonly name: string
  readonly input: object
}

const system = <Fields>(subtype: string, fields: Fields, { uuid, sessionId, at }: Stamp) => ({
  type: "system",
  subtype,
  ...fields,
  uuid,
  session_id: sessionId,
  written_at: iso(at),
})

const runOf = (task: Task) => ({ task_id: task.id, run_id: task.runId })
const callOf = (task: Task) => ({ ...runOf(task), tool_use_id: task.runCallId ?? task.spawnCallId })
const parentOf = ({ under }: Task) => under && { parent_task_id: under.parentId }
const outputFileOf = ({ id }: Task) => `/demo/tmp/tasks/${id}.output`

const sizesOf = (task: Task, { contextTokens, toolUses }: Progress, at: number) => ({
  total_tokens: contextTokens,
  tool_uses: toolUses,
  duration_ms: at - task.startedAt,
})

const usageOf = ({ inputTokens, outputTokens }: ScenarioTokens) => ({
  input_tokens: inputTokens,
  cache_creation_input_tokens: 0,
  cache_read_input_tokens: 0,
  output_tokens: outputTokens,
})

/** The `init` line that opens a turn. */
export const init = ({ sessionId, uuid, at }: Stamp) => ({
  type: "system",
  subtype: "init",
  cwd: "/demo/project",
  session_id: sessionId,
  tools: ["Task", "Bash", "SendMessage"],
  mcp_servers: [],
  model: MODEL,
  permissionMode: "default",
  slash_commands: [],
  apiKeySource: "ANTHROPIC_API_KEY",
  claude_code_version: "2.1.358",
  output_style: "default",
  agents: [ROLE],
  skills: [],
  plugins: [],
  uuid,
  written_at: iso(at),
})

/** How a root's turn ends. */
export interface TurnResult {
  readonly text: string
  readonly tokens: ScenarioTokens
  readonly startedAt: number
  /** The run whose end started this turn, where no prompt did. */
  readonly wokenBy?: string | undefined
}

/** The `result` line that ends a root's turn. */
export const result = ({ text, tokens, startedAt, wokenBy }: TurnResult, { sessionId, uuid, at }: Stamp) => ({
  duration_api_ms: at - startedAt,
  stop_reason: "end_turn",
  session_id: sessionId,
  total_cost_usd: 0,
  usage: usageOf(tokens),
  modelUsage: {},
  permission_denials: [],
  terminal_reason: "completed",
  ...(wokenBy !== undefined && { origin: { kind: "task-notification", producer: "session-task", runId: wokenBy } }),
  is_error: false,
  num_turns: 1,
  subtype: "success",
  api_error_status: null,
  result: text,
  type: "result",
  duration_ms: at - startedAt,
  uuid,
  written_at: iso(at),
})

/** `task_started`: a run of a child begins. */
export const taskStarted = (task: Task, stamp: Stamp) =>
  system(
    "task_started",
    {
      ...callOf(task),
      description: task.description,
      subagent_type: ROLE,
      is_backgrounded: task.isBackground,
      spawn_depth: task.under?.depth ?? 1,
      ...parentOf(task),
      task_type: "local_agent",
      prompt: task.prompt,
    },
    stamp,
  )

/** `task_progress`: what a child is doing now. */
export const taskProgress = (task: Task, now: Progress & { activity: string; toolName: string }, stamp: Stamp) =>
  system(
    "task_progress",
    {
      ...callOf(task),
      description: now.activity,
      subagent_type: ROLE,
      usage: sizesOf(task, now, stamp.at),
      last_tool_name: now.toolName,
    },
    stamp,
  )

/** How a run of a child ends. */
export type TaskEnd =
  | ({ readonly status: "completed"; readonly result: string } & Progress)
  | { readonly status: "failed"; readonly error: string }
  | { readonly status: "stopped" }

/** `task_updated`: the status patch ahead of a child's notification. */
export function taskUpdated(task: Task, end: TaskEnd, stamp: Stamp) {
  const status = end.status === "stopped" ? "killed" : end.status
  const patch = { status, end_time: stamp.at, ...(end.status === "failed" && { error: end.error }) }
  return system("task_updated", { ...runOf(task), patch }, stamp)
}

/** `task_notification`: a child's own end. */
export const taskNotification = (task: Task, end: TaskEnd, stamp: Stamp) =>
  system(
    "task_notification",
    {
      ...callOf(task),
      status: end.status,
      output_file: outputFileOf(task),
      summary: task.description,
      ...(end.status === "completed" && { summary: end.result, usage: sizesOf(task, end, stamp.at) }),
      ...(end.status === "failed" && { summary: end.error, failure: { message: end.error } }),
    },
    stamp,
  )

/** The list of the background tasks that are at work. */
export function backgroundTasks(tasks: ReadonlyArray<Task>, stamp: Stamp) {
  const listed = tasks.map((task) => ({
    ...runOf(task),
    task_type: "local_agent",
    subagent_type: ROLE,
    description: task.description,
    start_time: task.startedAt,
    ...parentOf(task),
  }))
  return system("background_tasks_changed", { tasks: listed }, stamp)
}

/** With an `attempt` of null, the line that says that the retries are over. */
export const retry = (task: Task, attempt: number | null, { sessionId, uuid, at }: Stamp) => ({
  type: "tool_progress",
  tool_use_id: `agent_${task.spawnCallId}`,
  tool_name: "Agent",
  parent_tool_use_id: task.spawnCallId,
  elapsed_time_seconds: 0,
  session_id: sessionId,
  uuid,
  subagent_type: ROLE,
  ...(attempt !== null && {
    subagent_retry: {
      agent_id: task.id,
      attempt,
      max_retries: Math.max(10, attempt),
      retry_delay_ms: 500,
      error_status: 529,
      error_category: "overloaded",
    },
  }),
  written_at: iso(at),
})

// From here on, a `task` of null stands for the root.

/** A request to allow a tool call. */
export const permissionRequest = (task: Task | null, requestId: string, call: ToolCall, description: string) => ({
  type: "control_request",
  request_id: requestId,
  request: {
    subtype: "can_use_tool",
    tool_name: call.name,
    display_name: call.name,
    input: call.input,
    description,
    tool_use_id: call.id,
    ...(task && { agent_id: task.id }),
  },
})

const whose = (task: Task | null, { sessionId, uuid, at }: Stamp) => ({
  parent_tool_use_id: task?.spawnCallId ?? null,
  ...(task && { agent_id: task.id }),
  session_id: sessionId,
  uuid,
  timestamp: iso(at),
})

const labelsOf = (task: Task | null) => task && { subagent_type: ROLE, task_description: task.description }

/** An `assistant` line. */
export const assistant = (
  task: Task | null,
  message: { id: string; block: object; tokens: ScenarioTokens },
  stamp: Stamp,
) => ({
  type: "assistant",
  message: {
    id: `msg_${message.id}`,
    type: "message",
    role: "assistant",
    model: MODEL,
    stop_sequence: null,
    content: [message.block],
    stop_reason: null,
    // Claude prints a message before its output is counted.
    usage: usageOf({ ...message.tokens, outputTokens: Math.min(1, message.tokens.outputTokens) }),
    context_management: null,
  },
  ...whose(task, stamp),
  request_id: `req_${message.id}`,
  ...labelsOf(task),
})

/** `details` becomes `tool_use_result`. */
export const user = (task: Task | null, { block, details }: { block: object; details?: unknown }, stamp: Stamp) => ({
  type: "user",
  message: { role: "user", content: [block] },
  ...whose(task, stamp),
  ...(details !== undefined && { tool_use_result: details }),
  ...labelsOf(task),
})

// Blocks and details, for `assistant` and `user`.

/** A text block. */
export const text = (text: string) => ({ type: "text", text })

/** The block of a tool call. */
export const toolUse = ({ id, name, input }: ToolCall) => ({ type: "tool_use", id, name, input })

/** The block of a tool's result. */
export const toolResult = (callId: string, content: string | ReadonlyArray<object>) => ({
  tool_use_id: callId,
  type: "tool_result",
  content,
})

/** The block of a tool's failure. */
export const toolError = (callId: string, content: string) => ({
  type: "tool_result",
  content,
  is_error: true,
  tool_use_id: callId,
})

/** The tool call that spawns a child. */
export const agentCall = (task: Task): ToolCall => ({
  id: task.spawnCallId,
  name: "Agent",
  input: {
    description: task.description,
    prompt: task.prompt,
    subagent_type: ROLE,
    run_in_background: task.isBackground,
  },
})

/** The details of the result of a call that launched a background child. */
export const agentLaunched = (task: Task) => ({
  isAsync: true,
  status: "async_launched",
  agentId: task.id,
  description: task.description,
  resolvedModel: MODEL,
  prompt: task.prompt,
  outputFile: outputFileOf(task),
})

/** `tokens` are those of the child's last request alone. */
export const agentReturned = (task: Task, end: Progress & { result: string; tokens: ScenarioTokens }, at: number) => ({
  status: "completed",
  prompt: task.prompt,
  agentId: task.id,
  agentType: ROLE,
  content: [text(end.result)],
  resolvedModel: MODEL,
  totalDurationMs: at - task.startedAt,
  totalTokens: end.contextTokens,
  totalToolUseCount: end.toolUses,
  usage: usageOf(end.tokens),
})

/** The details of the result of a call that resumed a child. */
export const agentResumed = ({ id }: Task) => ({
  success: true,
  message: `Resuming agent ${id.slice(0, 7)}`,
  resumedAgentId: id,
})
