// The one reducer: a thread and a signal in, the next thread out. It is pure, and knows no provider and no tree.
// It sends each input to the run that it names, leaves status to `status.ts` and usage to `spend.ts`, and keeps
// the details and items itself.

import { appendBounded, boundText, type Limits } from "../limits.ts"
import type { Item, Json } from "../model.ts"
import type {
  Details,
  OutputSignal,
  RootSignal,
  RunKey,
  RunSignal,
  Signal,
  TaskSignal,
  ThoughtSignal,
  WaitSignal,
} from "../signal.ts"
import { withFacts } from "./facts.ts"
import { mayHold, succeeding } from "./sieve.ts"
import {
  onCall,
  onGap,
  onTally,
  onTotal,
  onUnsplit,
  withGap,
  withOldTally,
  withReportedRun,
  withUnreportedRun,
  withWork,
} from "./spend.ts"
import {
  type Arrival,
  type CoreInput,
  countOlderRun,
  decide,
  isEndKnown,
  isFromModel,
  isMereProgress,
  isStale,
  onOutput,
  onRequest,
  onToolResult,
  openRun,
  placeOf,
  type Step,
  withLife,
} from "./status.ts"
import { onTask, onTaskVerdict, type TaskVerdict, withTasksCutOff } from "./tasks.ts"
import {
  DETAIL_FIELDS,
  extrasWith,
  lifeWith,
  spendWith,
  type Thread,
  threadWith,
  withExtras,
  type WorkInHand,
  workWith,
} from "./thread.ts"

/** What the core or the app notes about a thread. It is no word of the thread's connection. */
type OwnNote =
  | { readonly type: "describe"; readonly lacks: string }
  | { readonly type: "describe"; readonly appData: Json }

/** Signals, and the inputs that come from outside an adapter. */
export type Input = Exclude<Signal, RootSignal> | OwnNote | TaskVerdict | CoreInput

export const isOwnNote = (input: Input): input is OwnNote =>
  input.type === "describe" && ("lacks" in input || "appData" in input)

/** These say nothing of when the thread began. */
const isTimeless = ({ type }: Input): boolean =>
  type === "describe" ||
  type === "gap" ||
  type === "unsplit" ||
  type === "untold" ||
  type === "task" ||
  type === "stop_task" ||
  type === "cost" ||
  type === "unheard" ||
  type === "delta"

/** Quicker than to ask each input whether it has the field. */
export const runNamedIn = ({ run }: { readonly type: string; readonly run?: RunKey | undefined }): RunKey | undefined =>
  run

export function reduce(thread: Thread, input: Input, moment: Arrival, limits: Limits): Step {
  const { type } = input
  if (type === "output" && isMereProgress(thread.life, input)) {
    return { thread: withStart(thread, moment), reason: "progress", item: undefined }
  }
  if (type === "thought") return takeThought(thread, input.item, limits)
  const run = runNamedIn(input)
  const step = run === undefined ? null : inRun(thread, input, run, moment, limits)
  const { thread: next, reason, item } = step ?? inCurrentRun(thread, input, false, moment, limits)
  return { thread: isTimeless(input) ? next : withStart(next, moment), reason, item }
}

function withStart(thread: Thread, { at }: Arrival): Thread {
  const { life } = thread
  // A registration that comes late still bears the time at which the child began.
  if (at === null || (life.startedAt !== null && life.startedAt <= at)) return thread
  return life.startedAt === null && life.end !== null && life.endedAt !== at
    ? thread
    : threadWith(thread, { life: lifeWith(life, { startedAt: at }) })
}

/** Rule 3: any signal with a new key introduces that run. */
function inRun(thread: Thread, input: Input, run: RunKey, moment: Arrival, limits: Limits): Step {
  const { life } = thread
  // To be torn down begins no run.
  if (input.type === "report" && input.ifOpen && life.key !== null && run.key !== life.key) {
    return { thread, reason: "none_open" }
  }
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
function inOlderRun(thread: Thread, input: Input, run: RunKey, moment: Arrival, limits: Limits): Step {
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
  return input.type === "output" ? takeOlderOutput(thread, input, limits) : { thread, reason: "older_run" }
}

function inCurrentRun(thread: Thread, input: Input, isNewKey: boolean, moment: Arrival, limits: Limits): Step {
  const { life } = thread
  switch (input.type) {
    case "register":
    case "describe":
      if (isOwnNote(input)) return { thread: withOwnNote(thread, input), reason: "described" }
      return {
        thread: withFacts(withAmbience(withDetails(thread, input, limits), input), input, limits.textBytes),
        reason: "described",
      }
    case "run":
      return withRunDetails(decide(thread, input, isNewKey, moment, limits), input)
    case "wake": {
      const willWake = input.by ?? undefined
      if (willWake === thread.willWake) return { thread, reason: "repeat" }
      return { thread: threadWith(thread, { willWake }), reason: "wake_noted" }
    }
    case "wait":
      return takeRequest(thread, input, moment, limits)
    case "output":
      return takeOutput(thread, input, isNewKey, moment, limits)
    case "total":
    case "call": {
      const spend =
        input.type === "total"
          ? onTotal(thread.spend, input, moment.wire, life.key)
          : onCall(thread.spend, input, moment.wire, limits.rememberedIds)
      if (spend === thread.spend) return { thread, reason: "repeat" }
      const context = input.type === "total" ? input.contextTokens : undefined
      const counted = threadWith(thread, { spend, contextTokens: context ?? thread.contextTokens })
      const contextWindow = input.type === "total" ? input.contextWindow : undefined
      const isNews = contextWindow && contextWindow !== thread.facts?.contextWindow
      return { thread: isNews ? withFacts(counted, { contextWindow }, limits.textBytes) : counted, reason: "counted" }
    }
    case "unsplit": {
      const spend = onUnsplit(thread.spend, input.totalTokens)
      return spend === thread.spend
        ? { thread, reason: "repeat" }
        : { thread: threadWith(thread, { spend }), reason: "counted" }
    }
    case "gap": {
      const spend = onGap(thread.spend, input.reason)
      return { thread: spend === thread.spend ? thread : threadWith(thread, { spend }), reason: "unseen_spend" }
    }
    case "tally": {
      const next = onTally(thread, input, { wire: moment.wire, isStale: isStale(life, moment) }, limits)
      return { thread: next, reason: next === thread ? "stale" : "counted" }
    }
    case "cost":
      return { thread, reason: "counted" }
    case "thought":
    case "delta":
      return { thread, reason: "progress" }
    case "unheard":
      return {
        thread: thread.extras?.isUnheard ? thread : withExtras(thread, { isUnheard: true }),
        reason: "described",
      }
    case "task":
      if (isStartOfEndedCall(thread, input)) return { thread, reason: "repeat" }
      return { thread: onTask(thread, input, moment, limits), reason: "task_noted" }
    case "stop_task":
      return { thread: onTaskVerdict(thread, input, limits), reason: "task_noted" }
    case "report": {
      const by = input.stoppedBy
      const asked = by ? decide(thread, { type: "stop", isAsked: true, by }, false, moment, limits).thread : thread
      return decide(asked, input, isNewKey, moment, limits)
    }
    case "end": {
      const cut = withTasksCutOff(thread, input.cause, moment)
      return input.onlyTasks ? { thread: cut, reason: "task_noted" } : decide(cut, input, isNewKey, moment, limits)
    }
    default:
      return decide(thread, input, isNewKey, moment, limits)
  }
}

// ---- Details

function withRunDetails({ thread, reason }: Step, { rootTurnId, tier }: RunSignal): Step {
  const isSameTurn = (rootTurnId ?? thread.life.rootTurnId) === thread.life.rootTurnId
  if (isSameTurn && tier === undefined) return { thread, reason }
  const life = isSameTurn ? thread.life : lifeWith(thread.life, { rootTurnId })
  return { thread: threadWith(thread, { life, tier: tier ?? thread.tier }), reason }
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

function withOwnNote(thread: Thread, note: OwnNote): Thread {
  if ("lacks" in note) return withLacks(thread, note.lacks)
  const isSame = JSON.stringify(note.appData) === JSON.stringify(thread.extras?.appData ?? null)
  return isSame ? thread : withExtras(thread, { appData: note.appData })
}

const LACKS_KEPT = 16

function withLacks(thread: Thread, callId: string): Thread {
  const { lacks = [] } = thread
  if (lacks.includes(callId) || lacks.includes("")) return thread
  return threadWith(thread, { lacks: callId !== "" && lacks.length < LACKS_KEPT ? [...lacks, callId] : [""] })
}

// ---- What a thread says, does and asks. Each item counts once.

/** Unlike a template, `join` gives a flat string, which is smaller to keep and quicker to compare. */
const sightOf = (item: Pick<Item, "kind" | "id">): string => [item.kind === "tool_result" ? "<" : ">", item.id].join("")

const isStartOfEndedCall = ({ seen }: Thread, { status, openCallId }: TaskSignal): boolean =>
  status === "running" && openCallId !== undefined && seen.includes(sightOf({ kind: "tool_result", id: openCallId }))

const isOfRequest = (sight: string): boolean => sight.startsWith("?")

/** Null if it was seen before. */
function markSeen(thread: Thread, sight: string, { rememberedIds }: Limits): Thread | null {
  const { seen } = thread
  // A repeat is mostly of the latest.
  if (seen.at(-1) === sight || (mayHold(seen, sight, String) && seen.lastIndexOf(sight) >= 0)) return null
  const next = succeeding(seen, appendBounded(seen, sight, rememberedIds), sight)
  let dropped = 0
  for (let n = seen.length - rememberedIds; n >= 0; n--) dropped += Number(!isOfRequest(seen[n] ?? ""))
  if (dropped === 0) return threadWith(thread, { seen: next })
  const forgottenItems = (thread.extras?.forgottenItems ?? 0) + dropped
  return threadWith(thread, { seen: next, extras: extrasWith(thread.extras, { forgottenItems }) })
}

/** How many items its transcript has had. */
export const itemCountOf = ({ seen, extras }: Thread): number =>
  seen.reduce((count, sight) => count + Number(!isOfRequest(sight)), extras?.forgottenItems ?? 0)

/** At least so many of those were no reasoning and no plan. */
export const spokenCountOf = ({ seen }: Thread): number => seen.filter((sight) => /^[<>]/.test(sight)).length

export const hasPlanned = ({ seen }: Thread): boolean => seen.some((sight) => sight.startsWith("~plan"))

function takeThought(thread: Thread, item: ThoughtSignal["item"], limits: Limits): Step {
  const marked = markSeen(thread, ["~", item.kind, item.id].join(""), limits)
  return marked === null ? { thread, reason: "repeat" } : { thread: marked, reason: "progress", item }
}

function takeRequest(thread: Thread, signal: WaitSignal, moment: Arrival, limits: Limits): Step {
  // Request ids may start again from 0 in the provider's next process.
  const marked = markSeen(thread, `?${signal.run?.key ?? ""}:${signal.requestId}`, limits)
  if (marked === null) return { thread, reason: "repeat" }
  const { requestId: id, reason, callId = null, summary = null } = signal
  const step = onRequest(marked, signal, moment, limits.rememberedIds)
  return { thread: step.thread, reason: step.reason, item: { kind: "request", id, reason, callId, summary } }
}

function takeOutput(before: Thread, signal: OutputSignal, isNewKey: boolean, moment: Arrival, limits: Limits): Step {
  const { item } = signal
  const marked = item === undefined ? before : markSeen(before, sightOf(item), limits)
  if (marked === null) return { thread: before, reason: "repeat" }
  const step = onOutput(marked, signal, isNewKey, moment)
  const isOwn = isFromModel(signal)

  let { life, work, spend, contextTokens } = step.thread
  if (isOwn && life.phase !== "reported" && !signal.isCounted) spend = withWork(spend, moment.wire)
  if (signal.retrying) spend = withGap(spend, "call_abandoned")
  if (isOwn && item?.kind === "text") life = lifeWith(life, { draft: boundText(item.text, limits.textBytes) })
  if (signal.dropsDraft && life.draft !== null && life.end === null) life = lifeWith(life, { draft: null })
  if (signal.contextTokens && !isStale(life, moment)) contextTokens = signal.contextTokens
  if (signal.toolCalls && signal.toolCalls > work.callsReported)
    work = workWith(work, { callsReported: signal.toolCalls })
  if (life.end === null) {
    if (item !== undefined) work = withItem(work, item, limits.rememberedIds)
    const activity = signal.activity === undefined ? work.activity : boundText(signal.activity, limits.textBytes)
    if (activity !== work.activity) work = workWith(work, { activity })
  }
  const { thread } = step
  const isSame =
    life === thread.life && work === thread.work && spend === thread.spend && contextTokens === thread.contextTokens
  return {
    thread: isSame ? thread : threadWith(thread, { life, work, spend, contextTokens }),
    reason: step.reason,
    item,
  }
}

function takeOlderOutput(thread: Thread, { item }: OutputSignal, limits: Limits): Step {
  const marked = item === undefined ? null : markSeen(thread, sightOf(item), limits)
  return marked === null ? { thread, reason: "older_run" } : { thread: marked, reason: "older_run", item }
}

function withItem(work: WorkInHand, item: Item, remembered: number): WorkInHand {
  if (item.kind === "tool_call") {
    return workWith(work, {
      openCalls: appendBounded(work.openCalls, item.id, remembered),
      callsSeen: work.callsSeen + 1,
    })
  }
  if (item.kind !== "tool_result") return work
  const openCalls = work.openCalls.filter((id) => id !== item.id)
  return onToolResult(workWith(work, { openCalls }), item.id)
}
