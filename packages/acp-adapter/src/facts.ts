// What is told of a session besides its work: its folder, its settings, its context and its cost.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, hasHadChild, isRootSession, keyOf, parentOf } from "./context.ts"
import type { UsageUpdate } from "./wire.ts"

const optionIn = ({ configOptions }: Fields, wanted: string): Fields | undefined =>
  Array.isArray(configOptions) ? configOptions.map(fieldsOf).find(({ category }) => category === wanted) : undefined

export const modelOptionIn = (fields: Fields): Fields | undefined => optionIn(fields, "model")

/** An agent with no option for it may have the earlier `models`. */
export const modelIn = (fields: Fields): string | undefined =>
  textOf(modelOptionIn(fields)?.currentValue ?? fieldsOf(fields.models).currentModelId)

export const onOptions = (update: Fields, { id }: Context): Array<Signal> => [
  { type: "describe", id, model: modelIn(update), effort: textOf(optionIn(update, "thought_level")?.currentValue) },
]

/** No chain of parents is this long, unless it is a circle. */
const DEEPEST = 100

function folderOf(context: Context, depth = 0): string | undefined {
  const parent = depth < DEEPEST ? parentOf(context) : undefined
  const own = context.shared.get(keyOf("cwd", context.id))
  return own ?? (parent === undefined ? undefined : folderOf({ ...context, id: parent }, depth + 1))
}

/** Gives the session's folder. A child that is told none has its parent's, and only another is remembered. */
export function placeIn(cwd: unknown, context: Context): string | undefined {
  const key = keyOf("cwd", context.id)
  if (cwd === null) context.shared.delete(key)
  const [told, known] = [textOf(cwd), folderOf(context)]
  if (told !== undefined && told !== known) context.shared.set(key, told)
  return told ?? known
}

/** Far above any real cost, and so low that no sum overflows. */
const HIGHEST_USD = 1e6

/**
 * ACP does not say whether a session's cost holds its children's. A root's does in claude-agent-acp and not in
 * `opencode acp`, so once a root has a child, its figure counts as the least that the whole tree has cost.
 */
function costIn({ cost }: UsageUpdate, context: Context): Array<Signal> {
  const { id } = context
  const { amount: totalUsd, currency } = fieldsOf(cost)
  // An agent says 0 for a model whose price it does not know.
  if (currency !== "USD" || typeof totalUsd !== "number" || !(totalUsd > 0 && totalUsd <= HIGHEST_USD)) return []
  return [{ type: "cost", id, totalUsd, isBill: hasHadChild(context) && isRootSession(context) }]
}

export function onUsage(update: UsageUpdate, context: Context): Array<Signal> {
  const { id } = context
  const { used, size } = update
  return [
    { type: "output", id, contextTokens: used, passive: true },
    { type: "describe", id, contextWindow: typeof size === "number" ? size : undefined },
    ...costIn(update, context),
  ]
}
