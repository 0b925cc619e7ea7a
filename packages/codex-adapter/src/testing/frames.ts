// Single frames, with the fields and key order of Codex 0.177.3. Times are epoch milliseconds.

import type { ScenarioTokens } from "@agent-rollcall/core/adapter"

const CWD = "/demo/project"
const seconds = (at: number) => Math.floor(at / 1000)
const notice = <Params>(method: string, params: Params, at: number) => ({ method, params, emittedAtMs: at })

/** Names one turn of one thread. */
export interface InTurn {
  readonly threadId: string
  readonly turnId: string
}

/** A turn, with what its start and end both tell. */
export interface Turn extends InTurn {
  readonly rootTurnId: string
  readonly startedAt: number
}

/** `thread/started`, for a root. */
export const threadStarted = ({ id, model }: { id: string; model: string }, at: number) =>
  notice(
    "thread/started",
    {
      thread: {
        id,
        sessionId: id,
        forkedFromId: null,
        parentThreadId: null,
        preview: "",
        ephemeral: false,
        modelProvider: "openai",
        model,
        createdAt: seconds(at),
        updatedAt: seconds(at),
        status: { type: "idle" },
        cwd: CWD,
        cliVersion: "0.177.3",
        source: "vscode",
        agentNickname: null,
        agentRole: null,
        turns: [],
      },
    },
    at,
  )

/** The states that `statusChanged` can tell. */
export type ThreadStatus = "idle" | "active" | "waitingOnApproval" | "systemError" | "notLoaded"

/** `thread/status/changed`. */
export function statusChanged(threadId: string, type: ThreadStatus, at: number) {
  const activeFlags = type === "waitingOnApproval" ? [type] : []
  const status = type === "active" || type === "waitingOnApproval" ? { type: "active", activeFlags } : { type }
  return notice("thread/status/changed", { threadId, status }, at)
}

const turnOf = ({ turnId, rootTurnId, startedAt }: Turn) => ({
  id: turnId,
  clientTurnId: null,
  rootTurnId,
  items: [],
  itemsView: "notLoaded",
  status: "inProgress",
  error: null,
  startedAt: seconds(startedAt),
  completedAt: null,
  durationMs: null,
})

/** `turn/started`. */
export const turnStarted = (turn: Turn) =>
  notice("turn/started", { threadId: turn.threadId, turn: turnOf(turn) }, turn.startedAt)

const errorOf = (message: string) => ({ message, codexErrorInfo: "other", additionalDetails: null, misalignment: null })

/** How a turn ends. */
export type TurnEnd =
  | { readonly status: "completed"; readonly answer: object }
  | { readonly status: "failed"; readonly error: string }
  | { readonly status: "interrupted" }

/** `answer` is the item of the final message's `itemCompleted`. */
export const turnCompleted = (turn: Turn, end: TurnEnd, at: number) =>
  notice(
    "turn/completed",
    {
      threadId: turn.threadId,
      turn: {
        ...turnOf(turn),
        ...(end.status === "completed" && { items: [end.answer], itemsView: "summary" }),
        status: end.status,
        error: end.status === "failed" ? errorOf(end.error) : null,
        completedAt: seconds(at),
        durationMs: at - turn.startedAt,
      },
    },
    at,
  )

/** An `error` that will not be retried. */
export const error = ({ threadId, turnId }: InTurn, message: string, at: number) =>
  notice("error", { error: errorOf(message), willRetry: false, threadId, turnId }, at)

/** An `error` that will be retried. */
export function retrying({ threadId, turnId }: InTurn, attempt: number, at: number) {
  const error = {
    ...errorOf(`Reconnecting... ${attempt}/${Math.max(5, attempt)}`),
    codexErrorInfo: { responseStreamDisconnected: { httpStatusCode: null } },
    additionalDetails: "stream disconnected before completion",
  }
  return notice("error", { error, willRetry: true, threadId, turnId }, at)
}

const tokensOf = ({ inputTokens, outputTokens }: ScenarioTokens) => ({
  totalTokens: inputTokens + outputTokens,
  inputTokens,
  cachedInputTokens: 0,
  cacheWriteInputTokens: 0,
  outputTokens,
  reasoningOutputTokens: 0,
})

/** `thread/tokenUsage/updated`. */
export function tokenUsage(
  { threadId, turnId }: InTurn,
  { total, last }: { total: ScenarioTokens; last: ScenarioTokens },
  at: number,
) {
  const usage = { total: tokensOf(total), last: tokensOf(last), modelContextWindow: 258_400 }
  return notice("thread/tokenUsage/updated", { threadId, turnId, tokenUsage: usage }, at)
}

/** `item/started`. */
export const itemStarted = <Item extends object>({ threadId, turnId }: InTurn, item: Item, at: number) =>
  notice(
    "item/started",
    { item: { ...item, startedAtMs: at, completedAtMs: null }, threadId, turnId, startedAtMs: at },
    at,
  )

/** `item/completed`. */
export const itemCompleted = <Item extends object>(
  { threadId, turnId }: InTurn,
  item: Item,
  at: number,
  startedAt = at,
) =>
  notice(
    "item/completed",
    {
      item: { ...item, startedAtMs: startedAt, completedAtMs: at },
      threadId,
      turnId,
      contentTokenCount: null,
      completedAtMs: at,
    },
    at,
  )

/** A piece of an agent's message as it streams. */
export const messageDelta = ({ threadId, turnId }: InTurn, itemId: string, delta: string, at: number) =>
  notice("item/agentMessage/delta", { threadId, turnId, itemId, delta }, at)

/** A shell command that an agent runs. */
export interface Command {
  readonly id: string
  readonly command: string
}

/** Codex's request to approve a command. */
export const approvalRequest = ({ threadId, turnId }: InTurn, id: number, call: Command, at: number) => ({
  method: "item/commandExecution/requestApproval",
  id,
  params: {
    kind: "command",
    threadId,
    turnId,
    itemId: call.id,
    startedAtMs: at,
    environmentId: "local",
    command: call.command,
    cwd: CWD,
    commandActions: [{ type: "unknown", command: call.command }],
    availableDecisions: ["accept", "cancel"],
  },
})

/** `serverRequest/resolved`. */
export const requestResolved = (threadId: string, requestId: number, at: number) =>
  notice("serverRequest/resolved", { threadId, requestId }, at)

// Items, for `itemStarted` and `itemCompleted`.

/** The item of a prompt. */
export const userMessage = (id: string, text: string) => ({
  type: "userMessage",
  id,
  clientId: null,
  content: [{ type: "text", text, text_elements: [] }],
})

/** The item of what an agent says. */
export const agentMessage = (id: string, text: string, phase: "commentary" | "final_answer") => ({
  type: "agentMessage",
  moderation: null,
  id,
  text,
  phase,
  memoryCitation: null,
  delivery: null,
  questions: null,
})

/** The item of a shell command. */
export const commandExecution = (
  { id, command }: Command,
  status: "inProgress" | "completed" | "declined",
  output = "",
) => ({
  type: "commandExecution",
  id,
  pluginId: null,
  scriptPath: null,
  command,
  cwd: CWD,
  processId: null,
  source: "agent",
  status,
  commandActions: [{ type: "unknown", command }],
  aggregatedOutput: status === "completed" ? output : null,
  exitCode: status === "completed" ? 0 : null,
  durationMs: status === "completed" ? 0 : null,
})

/** A parent's call of a multi-agent tool, in version 1. */
export interface CollabCall {
  readonly id: string
  readonly tool: "spawnAgent" | "sendInput" | "wait" | "closeAgent" | "resumeAgent"
  readonly status: "inProgress" | "completed" | "failed"
  readonly senderThreadId: string
  readonly receiverThreadIds?: ReadonlyArray<string> | undefined
  readonly prompt?: string | undefined
  readonly model?: string | undefined
  readonly agentsStates?:
    | Readonly<Record<string, { readonly status: string; readonly message: string | null }>>
    | undefined
}

/** Multi-agent version 1. */
export const collabAgentToolCall = (call: CollabCall) => ({
  type: "collabAgentToolCall",
  id: call.id,
  tool: call.tool,
  status: call.status,
  senderThreadId: call.senderThreadId,
  receiverThreadIds: call.receiverThreadIds ?? [],
  prompt: call.prompt ?? null,
  model: call.model ?? null,
  reasoningEffort: call.tool === "spawnAgent" ? "medium" : null,
  agentsStates: call.agentsStates ?? {},
})

/** What a parent is told of a child, in version 2. */
export interface Activity {
  readonly id: string
  readonly kind: "started" | "interacted" | "interrupted" | "completed"
  readonly agentThreadId: string
  readonly agentPath: string
  readonly model?: string | undefined
}

/** Multi-agent version 2. */
export const subAgentActivity = ({ id, kind, agentThreadId, agentPath, model }: Activity) => ({
  type: "subAgentActivity",
  model: model ?? null,
  reasoningEffort: model === undefined ? null : "low",
  id,
  kind,
  agentThreadId,
  agentPath,
})
