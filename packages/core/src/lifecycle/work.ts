// What a run has in hand: its tool calls, its requests and its current activity.

import type { Abandoned, Item, WaitReason } from "../model.ts"
import type { WaitSignal } from "../signal.ts"
import { appendBounded } from "./bounded.ts"

export interface Wait {
  readonly id: string
  readonly reason: WaitReason
  readonly callId: string | null
}

export interface Work {
  readonly activity: string | null
  readonly openCalls: ReadonlyArray<string>
  readonly waits: ReadonlyArray<Wait>
  /** What the provider's own status says the thread waits on, whether or not the request was seen. */
  readonly flagged: WaitReason | null
  readonly callsSeen: number
  readonly callsReported: number
  readonly abandoned: Abandoned
}

const none: ReadonlyArray<never> = Object.freeze([])

export const initialWork: Work = {
  activity: null,
  openCalls: none,
  waits: none,
  flagged: null,
  callsSeen: 0,
  callsReported: 0,
  abandoned: Object.freeze({ toolCalls: none, requests: none }),
}

/** Written out for the same reason as `lifeWith`. */
export function workWith(work: Work, changes: Partial<Work>): Work {
  const copy = {
    activity: work.activity,
    openCalls: work.openCalls,
    waits: work.waits,
    flagged: work.flagged,
    callsSeen: work.callsSeen,
    callsReported: work.callsReported,
    abandoned: work.abandoned,
  } satisfies Record<keyof Work, unknown>
  return Object.assign(copy, changes)
}

export const waitingOn = (work: Work): WaitReason | null => work.waits[0]?.reason ?? work.flagged

export function withoutWaits(work: Work, isOver: (wait: Wait) => boolean): Work {
  const waits = work.waits.filter((wait) => !isOver(wait))
  return waits.length === work.waits.length ? work : workWith(work, { waits, flagged: null })
}

export function withWait(work: Work, signal: WaitSignal, remembered: number): Work {
  const wait = { id: signal.requestId, reason: signal.reason, callId: signal.callId ?? null }
  return workWith(work, { waits: appendBounded(work.waits, wait, remembered) })
}

export function withFlag(work: Work, flagged: WaitReason | null): Work {
  if (flagged === work.flagged) return work
  return workWith(work, { flagged, waits: flagged === null ? none : work.waits })
}

export function withItem(work: Work, item: Item, remembered: number): Work {
  if (item.kind === "tool_call") {
    return workWith(work, {
      openCalls: appendBounded(work.openCalls, item.id, remembered),
      callsSeen: work.callsSeen + 1,
    })
  }
  if (item.kind !== "tool_result") return work
  const openCalls = work.openCalls.filter((id) => id !== item.id)
  return withoutWaits(workWith(work, { openCalls }), (wait) => wait.callId === item.id)
}

/** Rule 8. */
export function endWork(work: Work): Work {
  const hadAny = work.openCalls.length + work.waits.length > 0
  return workWith(initialWork, {
    callsSeen: work.callsSeen,
    callsReported: work.callsReported,
    abandoned: hadAny ? { toolCalls: work.openCalls, requests: work.waits.map(({ id }) => id) } : initialWork.abandoned,
  })
}
