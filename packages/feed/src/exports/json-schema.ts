// The JSON Schema of an event. The types make a field that is added to the model fail the build until it is described.

import type { Abandoned, Subagent, SubagentEvent, Usage } from "@agent-rollcall/core"
import * as Model from "@agent-rollcall/core/internal/schemas"
import * as JSONSchema from "effect/JSONSchema"
import type * as Schema from "effect/Schema"

const EVENT: Record<keyof SubagentEvent, string> = {
  seq: "Rises with every event.",
  type: "For each child, started and ended alternate. An updated may come before or after an end.",
  at: "Epoch milliseconds; 0 in a recording with no times.",
  subagent: "The child's whole record after this event.",
  abandoned: "On ended only: what was open when the run ended, and so ended with it.",
}

const ABANDONED: Record<keyof Abandoned, string> = {
  toolCalls: "The ids of tool calls that got no result.",
  requests: "The ids of requests that got no answer.",
}

const USAGE: Record<keyof Usage, string> = {
  inputTokens: "Includes cached tokens.",
  cachedInputTokens: "The input tokens that were read from a cache.",
  outputTokens: "Includes reasoning tokens.",
  cacheWriteTokens: "The input tokens that were written to a cache. Left out unless the provider reported some.",
  hourCacheWriteTokens: "Those of them that are cached for an hour. Left out likewise.",
  reasoningTokens: "The output tokens that were reasoning. Left out likewise.",
  complete: "True when the figures are exact. Otherwise they are lower bounds.",
  incompleteReason: "Why more may have been spent. Null when complete.",
  unsplitTokens:
    "Further tokens that the provider did not split into input and output. Left out unless there are some.",
}

const SUBAGENT: Record<keyof Subagent, string> = {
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
  runStartedAt: "When the current run began, in epoch milliseconds.",
  lastActivityAt: "When it last showed work, in epoch milliseconds. While it only streams, this moves in steps.",
  earlierRuns: "The runs before the current one, oldest first.",
  can: "Whether it can be stopped, and given input, now.",
  stoppedBy: "Who asked the current run to stop, if anyone did.",
  estimatedCostUsd: "Its own spend at the app's prices. Null with no prices, no usage, or an unpriced model.",
  unpricedModels: "The models that it used and that have no price.",
  effort: "How hard its model is told to reason.",
  cwd: "The folder in which it works.",
  summary: "The provider's account of how far the current run has got.",
  phase: "The phase of the workflow that it belongs to, or that it has reached.",
  outputFile: "The file to which the provider writes its output.",
  contextWindow: "The most tokens that one request of its model may hold.",
  appData: "The app's own JSON.",
}

const definitions: Record<string, JSONSchema.JsonSchema7> = {}

/** `named` are the fields that have a definition of their own, so that a code generator gives each a type. */
function objectOf<A>(schema: Schema.Schema<A>, fields: Record<keyof A, string>, named: Record<string, string> = {}) {
  const json = JSONSchema.fromAST(schema.ast, {
    definitions,
    target: "jsonSchema2020-12",
    additionalPropertiesStrategy: "allow",
  })
  if (!("properties" in json)) throw new TypeError("The model's Schema is not that of an object.")
  const properties = Object.entries<string>(fields).map(([name, description]) => [
    name,
    { ...(name in named ? { $ref: `#/$defs/${named[name]}` } : json.properties[name]), description },
  ])
  return { ...json, properties: Object.fromEntries(properties) }
}

const event = objectOf(Model.SubagentEvent, EVENT, { subagent: "Subagent", abandoned: "Abandoned" })
const parts = {
  Subagent: { description: "One child agent.", ...objectOf(Model.Subagent, SUBAGENT, { usage: "Usage" }) },
  Usage: { description: "Tokens spent.", ...objectOf(Model.Usage, USAGE) },
  Abandoned: { description: "What a run left open.", ...objectOf(Model.Abandoned, ABANDONED) },
}

/** The JSON Schema (2020-12) of an event. `#/$defs/Subagent` is the record. Unknown fields are allowed. */
export const eventSchema: Readonly<Record<string, unknown>> = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "SubagentEvent",
  description: "A change of one subagent. A parent is announced before its child.",
  ...event,
  $defs: { ...parts, ...definitions },
}
