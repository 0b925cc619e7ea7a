// The public types of the live Claude client and of `wrapQuery`. They show no Effect type.

import type { AgentClient, AgentThread, ClientOptions, ProcessOptions, ThreadOptions } from "@agent-rollcall/node"
import type { AttachOptions, Fields } from "@agent-rollcall/core"

/** The options of `spawnClaude`. */
export interface ClaudeProcessOptions extends ClientOptions, ProcessOptions {
  /** Whether children's text is sent. By default it is if items are listened to or kept when the thread starts. */
  readonly forwardSubagentText?: boolean | undefined
  /** Whether a child's saved file is read as it works and when it ends, to make its usage exact. By default it is. */
  readonly exactUsage?: boolean | undefined
}

/** The options of a Claude conversation. */
export interface ClaudeThreadOptions extends ThreadOptions {
  /** More arguments for this thread's process. */
  readonly args?: ReadonlyArray<string> | undefined
  /** More fields for the `initialize` request, such as `agents` or `appendSystemPrompt`. */
  readonly params?: Fields | undefined
}

/** A conversation, and the process that runs it. The `exit` of its `closed` says how that ended. */
export interface ClaudeThread extends AgentThread {
  readonly pid: number
}

/** Claude Code, with one process for each thread. */
export interface ClaudeClient extends AgentClient<ClaudeThreadOptions> {
  readonly start: (options?: ClaudeThreadOptions) => Promise<ClaudeThread>
  readonly resume: (threadId: string, options?: ClaudeThreadOptions) => Promise<ClaudeThread>
}

/** What Rollcall uses of the SDK's `Query`. */
export interface QueryLike<Message = unknown> extends AsyncGenerator<Message, void> {
  interrupt(options?: { readonly cancelQueued?: boolean }): Promise<unknown>
  stopTask(taskId: string): Promise<unknown>
}

/** The options of `wrapQuery`. */
export interface WrapQueryOptions extends Omit<AttachOptions, "request" | "time" | "file"> {
  /** Say so if the query has this option. Without it, a Stop of one running turn is refused. */
  readonly perTaskStopAffordance?: boolean | undefined
  /** Reads a child's saved file as it works and when it ends, to make its usage exact. Claude's folder is found by `env`. */
  readonly exactUsage?: boolean | undefined
}

/** What Rollcall uses of the last argument of the SDK's `canUseTool`. */
export interface PermissionContext {
  readonly signal: AbortSignal
  readonly toolUseID?: string | undefined
  readonly agentID?: string | undefined
}

/** What the function that makes a query is given, for the options of that query. */
export interface QueryHelpers {
  /** Wraps a `canUseTool`, so that whoever asks shows as `waiting` until it has answered. */
  readonly showWaiting: <Input, Context extends PermissionContext, Result>(
    canUseTool: (tool: string, input: Input, context: Context) => Promise<Result>,
  ) => (tool: string, input: Input, context: Context) => Promise<Result>
  /** Wraps a streamed `prompt`, so that the tree is not settled from the moment in which the SDK takes a message. */
  readonly showPrompts: <Prompt>(prompts: AsyncIterable<Prompt>) => AsyncIterable<Prompt>
  /** A `UserPromptSubmit` hook. With it, a stopped root makes no model request when Claude wakes it. */
  readonly stayStopped: (input: unknown) => Promise<HookVerdict>
}

/** What a `UserPromptSubmit` hook answers. An empty object lets the turn go on. */
export type HookVerdict = { readonly decision: "block"; readonly reason: string } | Record<string, never>
