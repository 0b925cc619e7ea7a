// The one reducer: a thread and a signal in, the next thread out. It is pure, and knows no provider and no tree.

import type { Limits } from "../limits.ts"
import type { Details, Outcome, RootSignal, RunKey, Signal } from "../signal.ts"
import { boundText } from "./bounded.ts"
import { isStale, lifeWith, type Moment } from "./life.ts"
import { isMereProgress, onOlderOutput, onOutput, onWait } from "./output.ts"
import type { CutOffCause } from "./rules.ts"
import { countOlderRun, openRun, placeOf } from "./runs.ts"
import {
  onCall,
  onGap,
  onTotal,
  spendWith,
  withGap,
  withOldTally,
  withReportedRun,
  withUnreportedRun,
} from "./spend.ts"
import {
  isEndKnown,
  onActive,
  onCutOff,
  onExpect,
  onHint,
  onLinger,
  onReport,
  onStop,
  onTick,
  onWork,
  type Said,
} from "./status.ts"
import { decided, type Step, withLife } from "./step.ts"
import { onTally } from "./tally.ts"
import { DETAIL_FIELDS, type Thread, threadWith, withLacks } from "./thread.ts"
import { withFlag, withoutWaits } from "./work.ts"

/** Signals, and the inputs that come from outside an adapter. */
export type Input =
  | Exclude<Signal, RootSignal>
  | { readonly type: "describe"; readonly lacks: string }
  | { readonly type: "stop"; readonly isAsked: boolean }
  | { readonly type: "tick"; readonly now: number }
  | { readonly type: "end"; readonly cause: CutOffCause; readonly detail: string | null }

export function reduce(thread: Thread, input: Input, moment: Moment, limits: Limits): Step {
  if (input.type === "output" && isMereProgress(thread.life, input)) {
    return { thread: withStart(thread, moment), reason: "progress", item: undefined }
  }
  const step = "run" in input && input.run !== undefined ? inRun(thread, input, input.run, moment, limits) : null
  const { thread: next, reason, item } = step ?? inCurrentRun(thread, input, false, moment, limits)
  const isTimeless = input.type === "describe" || input.type === "gap"
  return { thread: isTimeless ? next : withStart(next, moment), reason, item }
}

function withStart(thread: Thread, { at }: Moment): Thread {
  const { life } = thread
  // A registration that comes late still bears the time at which the child began.
  if (at === null || (life.startedAt !== null && life.startedAt <= at)) return thread
  return life.startedAt === null && life.end !== null && life.endedAt !== at
    ? thread
    : threadWith(thread, { life: lifeWith(life, { startedAt: at }) })
}

/** Rule 3: any signal with a new key introduces that run. */
function inRun(thread: Thread, input: Input, run: RunKey, moment: Moment, limits: Limits): Step {
  const { life } = thread
  switch (placeOf(life, run, input.type === "run" || input.type === "output", moment)) {
    case "current":
      return inCurrentRun(thread, input, false, moment, limits)
    case "adopted":
      return inCurrentRun(threadWith(thread, { life: lifeWith(life, { key: run.key }) }), input, true, moment, limits)
    case "new": {
      const left =
        life.key === null || isEndKnown(life)
          ? thread
          : threadWith(thread, { spend: withUnreportedRun(thread.spend, life.key, limits.rememberedIds) })
      const renewed = threadWith(left, { spend: withOldTally(left.spend) })
      const opened = withLife(renewed, openRun(life, run.key, moment, limits.rememberedIds))
      const step = inCurrentRun(opened, input, true, moment, limits)
      return input.type === "report" ? step : { thread: step.thread, reason: "new_run", item: step.item }
    }
    case "older": {
      const counted = countOlderRun(life, run.key, limits.rememberedIds)
      if (counted === life) return inOlderRun(thread, input, run, moment, limits)
      const spend = withUnreportedRun(thread.spend, run.key, limits.rememberedIds)
      return inOlderRun(threadWith(thread, { life: counted, spend }), input, run, moment, limits)
    }
  }
}

/** An older run no longer moves the status, but what it did and spent still counts. */
function inOlderRun(thread: Thread, input: Input, run: RunKey, moment: Moment, limits: Limits): Step {
  if (input.type === "total" || input.type === "call") {
    const { spend } = inCurrentRun(thread, input, false, moment, limits).thread
    return {
      thread: threadWith(thread, { spend: spendWith(spend, { isCurrent: thread.spend.isCurrent }) }),
      reason: "counted",
    }
  }
  if (input.type === "report" || (input.type === "output" && input.retrying)) {
    const wentWell = input.type === "report" && input.status === "completed"
    const spend = wentWell ? withReportedRun(thread.spend, run.key) : withGap(thread.spend, "call_abandoned")
    return { thread: spend === thread.spend ? thread : threadWith(thread, { spend }), reason: "older_run" }
  }
  return input.type === "output" ? onOlderOutput(thread, input, limits) : { thread, reason: "older_run" }
}

function inCurrentRun(thread: Thread, input: Input, isNewKey: boolean, moment: Moment, limits: Limits): Step {
  const { life, work } = thread
  switch (input.type) {
    case "register":
    case "describe":
      if ("lacks" in input) return { thread: withLacks(thread, input.lacks), reason: "described" }
      return { thread: withAmbience(withDetails(thread, input, limits), input), reason: "described" }
    case "run": {
      const [next, reason] = onWork(life, isNewKey, moment)
      const rootTurnId = input.rootTurnId ?? next.rootTurnId
      const stamped = rootTurnId === next.rootTurnId ? next : lifeWith(next, { rootTurnId })
      const staffed = input.tier === undefined ? thread : threadWith(thread, { tier: input.tier })
      return decided(staffed, [stamped, reason !== "progress" ? reason : isNewKey ? "began" : "repeat"])
    }
    case "active": {
      const step = decided(thread, onActive(life, moment, limits.rememberedIds))
      if (step.reason === "stale") return step
      const flagged = threadWith(step.thread, { work: withFlag(step.thread.work, input.waitingOn ?? null) })
      return { thread: flagged, reason: input.waitingOn === undefined ? step.reason : "waiting" }
    }
    case "report":
    case "hint": {
      if (input.run === undefined && isStale(life, moment)) return { thread, reason: "stale" }
      const said = saidBy(input, limits)
      if (input.type === "report") return decided(thread, onReport(life, said, input, moment))
      const begun = isNewKey && life.phase === "pending" ? onWork(life, true, moment)[0] : life
      return decided(thread, onHint(begun, input.source, said, moment))
    }
    case "linger":
      return decided(thread, onLinger(life, input.waiting, moment))
    case "expect":
      return decided(thread, onExpect(life, input.isBrief ?? false, moment, limits.graceMs))
    case "wake": {
      const willWake = input.by ?? undefined
      if (willWake === thread.willWake) return { thread, reason: "repeat" }
      return { thread: threadWith(thread, { willWake }), reason: "wake_noted" }
    }
    case "wait":
      return onWait(thread, input, moment, limits)
    case "unwait":
      return {
        thread: threadWith(thread, { work: withoutWaits(work, ({ id }) => id === input.requestId) }),
        reason: "answered",
      }
    case "output":
      return onOutput(thread, input, isNewKey, moment, limits)
    case "total":
    case "call": {
      const spend =
        input.type === "total"
          ? onTotal(thread.spend, input, moment.wire, life.key)
          : onCall(thread.spend, input, moment.wire, limits.rememberedIds)
      if (spend === thread.spend) return { thread, reason: "repeat" }
      const context = input.type === "total" ? input.contextTokens : undefined
      return {
        thread: threadWith(thread, { spend, contextTokens: context ?? thread.contextTokens }),
        reason: "counted",
      }
    }
    case "gap": {
      const spend = onGap(thread.spend, input.reason)
      return { thread: spend === thread.spend ? thread : threadWith(thread, { spend }), reason: "unseen_spend" }
    }
    case "stop":
      return decided(thread, onStop(life, input.isAsked))
    case "tally":
      return onTally(thread, input, moment, limits)
    case "tick":
      return decided(thread, onTick(life, input.now, limits.graceMs))
    case "end":
      return decided(thread, onCutOff(life, input.cause, boundText(input.detail, limits.textBytes), moment))
  }
}

function withDetails(thread: Thread, offered: Details, { textBytes }: Limits): Thread {
  const known = thread.details
  if (!DETAIL_FIELDS.some((field) => known[field] === null && offered[field])) return thread
  const details = {
    name: known.name ?? boundText(offered.name, textBytes),
    nickname: known.nickname ?? boundText(offered.nickname, textBytes),
    role: known.role ?? boundText(offered.role, textBytes),
    model: known.model ?? boundText(offered.model, textBytes),
    prompt: known.prompt ?? boundText(offered.prompt, textBytes),
    spawnCallId: known.spawnCallId ?? boundText(offered.spawnCallId, textBytes),
  }
  return threadWith(thread, { details })
}

const withAmbience = (thread: Thread, { isAmbient }: Details): Thread =>
  typeof isAmbient !== "boolean" || isAmbient === (thread.isAmbient ?? false)
    ? thread
    : threadWith(thread, { isAmbient })

const saidBy = ({ status, result, draft, error }: Outcome, { textBytes }: Limits): Said => ({
  status,
  result: boundText(result, textBytes),
  draft: boundText(draft, textBytes),
  error: boundText(error, textBytes),
})
