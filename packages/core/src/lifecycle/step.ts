// What one input makes of a thread, and how a decision about its status becomes that.

import type { Item } from "../model.ts"
import type { Life } from "./life.ts"
import type { Reason } from "./rules.ts"
import { outdated, withGap } from "./spend.ts"
import type { Decision } from "./status.ts"
import { type Thread, threadWith } from "./thread.ts"
import { endWork, initialWork } from "./work.ts"

export interface Step {
  readonly thread: Thread
  readonly reason: Reason
  /** Something that the thread did, the first time that it is seen. */
  readonly item?: Item | undefined
}

export const decided = (thread: Thread, [life, reason]: Decision): Step => ({ thread: withLife(thread, life), reason })

/** Carries a change of status over to the thread's work and spend. */
export function withLife(thread: Thread, life: Life): Thread {
  const before = thread.life
  if (life === before) return thread
  if (life.run !== before.run) {
    const wasCutShort = before.end !== null && before.end.status !== "completed"
    const spend = outdated(wasCutShort ? withGap(thread.spend, "call_abandoned") : thread.spend)
    return threadWith(thread, { life, work: initialWork, spend })
  }
  if (life.end === null || before.end !== null) return threadWith(thread, { life })
  // What the thread spent out of sight is missing until another figure comes.
  const wasSeen = life.end.status === "completed"
  return threadWith(thread, {
    life,
    work: endWork(thread.work),
    spend: wasSeen ? thread.spend : outdated(thread.spend),
  })
}
