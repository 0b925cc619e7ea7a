// Two hosts have each moved a thread on, unaware of the other, as in a deploy that overlaps. The store keeps the
// account of the one that knows more.

import { usageOf } from "../lifecycle/spend.ts"
import type { Thread } from "../lifecycle/thread.ts"

/** The thread's own word beats the sight of it at work, and that beats an end that was only inferred. */
const certaintyOf = ({ life }: Thread): number => (life.phase === "reported" ? 2 : life.phase === "inferred" ? 0 : 1)

function tokensOf({ spend, life }: Thread): number {
  const { inputTokens, outputTokens } = usageOf(spend, life)
  return inputTokens + outputTokens
}

/** Above zero if `a` is in a later run than `b`. Each host counts runs by itself, so keys say more than numbers. */
function compareRuns({ life: a }: Thread, { life: b }: Thread): number {
  if (a.key === null || b.key === null) return a.run - b.run
  if (a.key === b.key) return 0
  return b.earlierKeys.includes(a.key) ? -1 : 1
}

export const isBehind = (own: Thread, stored: Thread): boolean =>
  (compareRuns(own, stored) || certaintyOf(own) - certaintyOf(stored) || tokensOf(own) - tokensOf(stored)) < 0
