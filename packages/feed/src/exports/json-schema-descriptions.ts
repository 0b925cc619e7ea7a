// The types make a field that is added to the model fail the build until it is described here.

import type { Abandoned, Subagent, SubagentEvent, Usage } from "@agent-rollcall/core"

export const EVENT: Record<keyof SubagentEvent, string> = {
  seq: "Rises with every event.",
  type: "For each child, started and ended alternate. An updated may come before or after an end.",
  at: "Epoch milliseconds; 0 in a recording with no times.",
  subagent: "The child's whole record after this event.",
  abandoned: "On ended only: what was open when the run ended, and so ended with it.",
}

export const ABANDONED: Record<keyof Abandoned, string> = {
  toolCalls: "The ids of tool calls that got no result.",
  requests: "The ids of requests that got no answer.",
}

export const USAGE: Record<keyof Usage, string> = {
  inputTokens: "Includes cached tokens.",
  cachedInputTokens: "The input tokens that were read from a cache.",
  outputTokens: "Includes reasoning tokens.",
  complete: "True when the figures are exact. Otherwise they are lower bounds.",
  incompleteReason: "Why more may have been spent. Null when complete.",
}

export const SUBAGENT: Record<keyof Subagent, string> = {
  id: "The provider's own id, after the connection's prefix.",
  parentId: "The parent's id. Null directly under a root.",
  rootId: "The id of the conversation at the top of its tree.",
  provider: "The name of its adapter, such as codex or claude.",
  origin: "Who started it: the provider, or the app.",
  status: "Open while pending, running or waiting. Any other status is the end of a run.",
  waitingOn: "Set while waiting.",
  cause: "What ended the run. Null while it is open.",
  inferred: "True when the end was deduced, so that the provider's own report may still correct it.",
  run: "Counts from 1. A follow-up is a new run of the same child.",
  name: "What its parent called it, or else its nickname.",
  nickname: "A name that the provider made up for it.",
  role: "The kind of agent that it is.",
  model: "The model that it runs on.",
  prompt: "The task that it was first given.",
  spawnCallId: "The parent's tool call that spawned it.",
  rootTurnId: "The root's turn that started the current run.",
  activity: "What an open child is doing now.",
  result: "What the current run gave back, once it has ended.",
  error: "What went wrong in the current run, once it has ended.",
  usage: "Its own spend over all its runs, without its descendants'. It is never overstated.",
  costUsd: "Its own spend in dollars, where that is known.",
  contextTokens: "The size of the latest request. It is no spend: never add it up.",
  steps: "Model calls counted in usage.",
  toolCalls: "Tool calls in the current run.",
  startedAt: "When the first run began, in epoch milliseconds. Null in a recording with no times.",
  endedAt: "When the current run ended, in epoch milliseconds. Null while it is open, or with no times.",
  truncated: "The fields that were cut at the text limit.",
}
