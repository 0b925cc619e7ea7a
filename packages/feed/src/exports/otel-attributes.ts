// A record in the terms of the GenAI conventions. What they have no name for is under `rollcall.`.

import type { EndCause, Subagent } from "@agent-rollcall/core"
import type { Attributes, AttributeValue } from "@opentelemetry/api"

/** Which of the provider's text may go into a span. By default, none. */
export interface OtelTextOptions {
  /** Adds names and roles. A model often writes these, from its task. */
  readonly names?: boolean | undefined
  /** Adds prompts, results and error text, and names unless `names` is false. */
  readonly content?: boolean | undefined
}

export const OPERATION = "invoke_agent"

const VENDORS = new Map([
  ["codex", "openai"],
  ["claude", "anthropic"],
])

/** An end for one of these is an error, whatever its status. One that somebody asked for is not. */
const FAULTS = new Set<EndCause | null>([
  "timeout",
  "budget_exhausted",
  "dependency_failed",
  "stop_unconfirmed",
  "process_exited",
  "connection_lost",
  "host_restarted",
])

export const errorTypeOf = ({ status, cause }: Subagent): string | null =>
  FAULTS.has(cause) ? cause : status === "failed" || status === "unknown" ? status : null

const mayName = ({ names, content }: OtelTextOptions): boolean => names ?? content ?? false

export const spanNameOf = ({ name }: Subagent, options: OtelTextOptions): string =>
  name !== null && mayName(options) ? `${OPERATION} ${name}` : OPERATION

const present = (attributes: Record<string, AttributeValue | null>): Attributes =>
  Object.fromEntries(Object.entries(attributes).flatMap(([name, value]) => (value === null ? [] : [[name, value]])))

const messages = (content: string | null, fields: object): string | null =>
  content === null ? null : JSON.stringify([{ ...fields, parts: [{ type: "text", content }] }])

export const identityAttributes = (subagent: Subagent, options: OtelTextOptions): Attributes =>
  present({
    "gen_ai.provider.name": VENDORS.get(subagent.provider) ?? subagent.provider,
    "gen_ai.agent.id": subagent.id,
    "gen_ai.conversation.id": subagent.rootId,
    "gen_ai.request.model": subagent.model,
    ...(mayName(options) && { "gen_ai.agent.name": subagent.name, "gen_ai.agent.description": subagent.role }),
    "rollcall.provider": subagent.provider,
    "rollcall.parent_id": subagent.parentId,
    "rollcall.run": subagent.run,
  })

export function outcomeAttributes(subagent: Subagent, { content }: OtelTextOptions): Attributes {
  const { run, status, prompt, result, unpricedModels = [] } = subagent
  return present({
    "error.type": errorTypeOf(subagent),
    "rollcall.status": status,
    "rollcall.cause": subagent.cause,
    "rollcall.inferred": subagent.inferred,
    "rollcall.usage.complete": subagent.usage.complete,
    "rollcall.unpriced_models": unpricedModels.length > 0 ? [...unpricedModels] : null,
    ...(content && {
      // A record keeps only its first prompt.
      "gen_ai.input.messages": messages(run === 1 ? prompt : null, { role: "user" }),
      "gen_ai.output.messages": messages(result, {
        role: "assistant",
        finish_reason: status === "completed" ? "stop" : "error",
      }),
    }),
  })
}

/** A record that an earlier release has stored has no estimate. */
export const spendOf = ({ usage, costUsd, estimatedCostUsd }: Subagent) => ({
  "gen_ai.usage.input_tokens": usage.inputTokens,
  "gen_ai.usage.cache_read.input_tokens": usage.cachedInputTokens,
  "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens ?? 0,
  "gen_ai.usage.output_tokens": usage.outputTokens,
  "gen_ai.usage.reasoning.output_tokens": usage.reasoningTokens ?? 0,
  "rollcall.cost_usd": costUsd ?? 0,
  "rollcall.estimated_cost_usd": estimatedCostUsd ?? 0,
})

/** How much of a child's spend, which is cumulative, is already on some span. */
export type Counted = Record<string, number>

/** Gives the tokens and dollars that no span has yet, and adds them to `counted`. */
export function takeSpend(subagent: Subagent, counted: Counted): Attributes {
  const attributes: Attributes = {}
  for (const [name, total] of Object.entries(spendOf(subagent))) {
    const before = counted[name] ?? 0
    if (total <= before) continue
    attributes[name] = total - before
    counted[name] = total
  }
  return attributes
}
