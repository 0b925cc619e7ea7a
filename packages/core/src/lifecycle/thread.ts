// All that is known of one thread, as plain, immutable data. Nothing here decides anything: `status.ts` moves `life`
// and `work`, and `spend.ts` moves `spend` and `books`. Snapshots and a store's rows hold these fields by name.

import type {
  Abandoned,
  EarlierRun,
  EndCause,
  EndStatus,
  HintSource,
  IncompleteReason,
  Json,
  Stopper,
  TaskKind,
  Tokens,
  WaitReason,
  WakeReason,
} from "../model.ts"
import type { BillReading, Facts, GapSignal, RunSignal, TallySignal } from "../signal.ts"

/** The phases are explained at the top of `status.ts`. */
export type Phase = "pending" | "working" | "lingering" | "inferred" | "reported"

/** A report is held like a hint while its result is still to come. */
export type HeldCause = HintSource | "reported"

export interface Held {
  readonly cause: HeldCause
  readonly status: EndStatus
  readonly result: string | null
  readonly error: string | null
  readonly at: number | null
}

/** A grace that is under way. With no `since`, it starts at the next tick. */
export interface Grace {
  readonly since: number | null
}

/** Where a thread stands. This is the one place where status is stored. */
export interface Life {
  readonly phase: Phase
  readonly run: number
  /** Null for a run that a notice with no key opened. */
  readonly key: string | null
  readonly earlierKeys: ReadonlyArray<string>
  readonly rootTurnId: string | null
  readonly end: { readonly status: EndStatus; readonly cause: EndCause } | null
  readonly held: Held | null
  /** With a held hint, the wait for a report. With none, the wait for a `linger` or an expected run. */
  readonly grace: Grace | null
  readonly hasLingered: boolean
  /** Stop was asked of this run, so its going quiet is no success. */
  readonly isStopAsked: boolean
  readonly result: string | null
  readonly draft: string | null
  readonly error: string | null
  readonly startedAt: number | null
  readonly endedAt: number | null
  /** The wire time of the latest notice of state. A notice from before it is stale. */
  readonly noticedAt: number | null
}

export const initialLife: Life = {
  phase: "pending",
  run: 1,
  key: null,
  earlierKeys: [],
  rootTurnId: null,
  end: null,
  held: null,
  grace: null,
  hasLingered: false,
  isStopAsked: false,
  result: null,
  draft: null,
  error: null,
  startedAt: null,
  endedAt: null,
  noticedAt: null,
}

/** As `{ ...life, ...changes }`. V8 gives each spread of a spread a new shape, which slows all code that reads it. */
export function lifeWith(life: Life, changes: Partial<Life>): Life {
  const copy = {
    phase: life.phase,
    run: life.run,
    key: life.key,
    earlierKeys: life.earlierKeys,
    rootTurnId: life.rootTurnId,
    end: life.end,
    held: life.held,
    grace: life.grace,
    hasLingered: life.hasLingered,
    isStopAsked: life.isStopAsked,
    result: life.result,
    draft: life.draft,
    error: life.error,
    startedAt: life.startedAt,
    endedAt: life.endedAt,
    noticedAt: life.noticedAt,
  } satisfies Record<keyof Life, unknown>
  return Object.assign(copy, changes)
}

const REPORTED: Partial<Record<EndStatus, Life["end"]>> = {}

/** Most children end in the same way, and share the object that says so. */
export const endOf = (status: EndStatus, cause: EndCause): Life["end"] =>
  cause === "reported" ? (REPORTED[status] ??= { status, cause }) : { status, cause }

export interface OpenWait {
  readonly id: string
  readonly reason: WaitReason
  readonly callId: string | null
}

/** What a run has in hand: its tool calls, its requests and its current activity. */
export interface WorkInHand {
  readonly activity: string | null
  readonly openCalls: ReadonlyArray<string>
  readonly waits: ReadonlyArray<OpenWait>
  /** What the provider's own status says the thread waits on, whether or not the request was seen. */
  readonly flagged: WaitReason | null
  readonly callsSeen: number
  readonly callsReported: number
  readonly abandoned: Abandoned
}

const none: ReadonlyArray<never> = Object.freeze([])

export const initialWork: WorkInHand = {
  activity: null,
  openCalls: none,
  waits: none,
  flagged: null,
  callsSeen: 0,
  callsReported: 0,
  abandoned: Object.freeze({ toolCalls: none, requests: none }),
}

/** Written out for the same reason as `lifeWith`. */
export function workWith(work: WorkInHand, changes: Partial<WorkInHand>): WorkInHand {
  const copy = {
    activity: work.activity,
    openCalls: work.openCalls,
    waits: work.waits,
    flagged: work.flagged,
    callsSeen: work.callsSeen,
    callsReported: work.callsReported,
    abandoned: work.abandoned,
  } satisfies Record<keyof WorkInHand, unknown>
  return Object.assign(copy, changes)
}

const FEW_CALLS = 32
const DONE = new Map<number, WorkInHand>()

/** With nothing left in hand but its counts. Children that made few calls share these. */
export function workDone({ callsSeen, callsReported }: WorkInHand): WorkInHand {
  const key = callsSeen < FEW_CALLS && callsReported < FEW_CALLS ? callsSeen * FEW_CALLS + callsReported : -1
  const done = DONE.get(key) ?? workWith(initialWork, { callsSeen, callsReported })
  if (key >= 0) DONE.set(key, done)
  return done
}

export const noTokens: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }

export interface Counter {
  readonly reading: Tokens
  /** The wire time and the run of that reading. */
  readonly at: number | null
  readonly runKey: string | null
  /** The first reading since it started. To be rewound to it looks like a restart. */
  readonly first: Tokens
  /** What was spent, and is no longer in the reading. */
  readonly carried: Tokens
}

export interface CountedCall {
  readonly id: string | null
  readonly tokens: Tokens
  readonly wire: number | null
  /** Set if it is not the thread's. */
  readonly model?: string | undefined
  /** What the provider says that it cost, and for how many tokens. */
  readonly usd?: number | undefined
  readonly paidTokens?: number | undefined
}

export interface ThreadSpend {
  /** The highest cumulative total, with what was inherited still in it. */
  readonly total: Tokens | null
  /** Where the provider's own counter stands, if its totals name their latest call. */
  readonly counter?: Counter | undefined
  readonly inherited: Tokens
  readonly sumOfCalls: Tokens
  readonly calls: ReadonlyArray<CountedCall>
  /** The time of the latest forgotten call. A call from then or before may already be counted. */
  readonly forgottenUntil: number | null
  readonly steps: number
  /** Whether a figure came after the latest thing that the model did. */
  readonly isCurrent: boolean
  /** The wire time of the latest thing that the model did. A total from before it leaves that call out. */
  readonly workedAt?: number | undefined
  /** Earlier runs whose own report has not come. Any of them may have ended in a call that was cut short. */
  readonly unreportedRuns?: ReadonlyArray<string> | undefined
  /** A hole that no later figure can fill. */
  readonly gap: IncompleteReason | null
  /** A hole that an adapter told of. Unlike the others, it outlasts a tally. */
  readonly unseen?: GapSignal["reason"] | undefined
  readonly tally?: Pick<TallySignal, "tokens" | "steps" | "costUsd" | "incompleteReason"> | undefined
  /** The highest total that did not tell input from output. */
  readonly unsplit?: number | undefined
}

export const initialSpend: ThreadSpend = {
  total: null,
  inherited: noTokens,
  sumOfCalls: noTokens,
  calls: [],
  forgottenUntil: null,
  steps: 0,
  isCurrent: false,
  gap: null,
}

/** Written out for the same reason as `lifeWith`. */
export function spendWith(spend: ThreadSpend, changes: Partial<ThreadSpend>): ThreadSpend {
  const copy = {
    total: spend.total,
    counter: spend.counter,
    inherited: spend.inherited,
    sumOfCalls: spend.sumOfCalls,
    calls: spend.calls,
    forgottenUntil: spend.forgottenUntil,
    steps: spend.steps,
    isCurrent: spend.isCurrent,
    workedAt: spend.workedAt,
    unreportedRuns: spend.unreportedRuns,
    gap: spend.gap,
    unseen: spend.unseen,
    tally: spend.tally,
    unsplit: spend.unsplit,
  } satisfies Record<keyof ThreadSpend, unknown>
  return Object.assign(copy, changes)
}

export interface Bill {
  readonly latest: Pick<BillReading, "key" | "counter" | "totalUsd">
  /** What the sum has beyond the latest total. Kept apart, so that an unbroken total is given to the last digit. */
  readonly offsetUsd: number
  readonly wire: number | null
}

export interface Books {
  /** The latest comes last. */
  readonly parts: ReadonlyArray<string>
  /** The sum of the parts before the latest. */
  readonly carried: { readonly tokens: Tokens; readonly steps: number } | null
  readonly gap: IncompleteReason | null
  readonly bill?: Bill | undefined
}

export const DETAIL_FIELDS = ["name", "nickname", "role", "model", "prompt", "spawnCallId"] as const

type KnownDetails = { readonly [Field in (typeof DETAIL_FIELDS)[number]]: string | null }

export type KnownFacts = {
  readonly [Field in Exclude<keyof Facts, "hidesChildren">]-?: Exclude<Facts[Field], undefined>
} & { readonly hidesChildren?: boolean | undefined }

export const noFacts: KnownFacts = {
  title: null,
  effort: null,
  cwd: null,
  summary: null,
  phase: null,
  outputFile: null,
  contextWindow: null,
  takesInput: null,
  takesStop: null,
}

export interface PastRun extends EarlierRun {
  readonly key: string | null
  /** What it said last, while its end has not been seen. */
  readonly draft?: string | null | undefined
}

export interface TaskState {
  /** The provider's. */
  readonly id: string
  readonly kind: TaskKind
  readonly description: string | null
  readonly outputFile: string | null
  readonly handle: string | null
  readonly isUnstoppable?: boolean | undefined
  readonly end: Life["end"]
  readonly stoppedBy: Stopper | null
  readonly startedAt: number | null
  readonly endedAt: number | null
}

/** The dollars that a provider has reported. */
export interface Reported {
  /** The sum of the calls that came with a cost. */
  readonly calls?: { readonly usd: number; readonly tokens: number } | undefined
  /** The highest running total, and the run in which it came. */
  readonly total?: { readonly usd: number; readonly run: number } | undefined
  /** The same for a root's total that may include its children. */
  readonly bill?: Reported["total"]
  readonly tree?: TallySignal["treeCost"]
}

/** Tokens that are priced together, with what is known of the requests that brought them. */
export interface TokenBatch {
  /** Each request went to one of these. Empty until the thread's model is named. */
  readonly models: ReadonlyArray<string>
  readonly tokens: Tokens
  /** The bounds of a request's size. */
  readonly leastInput: number
  readonly mostInput: number
  readonly at: number | null
}

export interface Estimate {
  /** Of the tokens that had a price. */
  readonly usd: number
  /** The spend that has been looked at. */
  readonly covered: Tokens
  /** Some tokens may have had a higher rate than they were given. */
  readonly isRough: boolean
  /** Those that it has used besides the thread's own. */
  readonly models: ReadonlyArray<string>
  /** The tokens that have no price yet, and the models that are to blame. */
  readonly waiting: ReadonlyArray<TokenBatch>
  readonly unpriced: ReadonlyArray<string>
}

/** What most threads do without. It is apart so that it costs them one field. */
export interface Extras {
  readonly runs?: ReadonlyArray<PastRun> | undefined
  /** For any run but the first. */
  readonly runStartedAt?: number | undefined
  /** For a root: when it last showed work. */
  readonly activeAt?: number | undefined
  /** It was the guard that asked the current run to stop. */
  readonly isGuardStop?: boolean | undefined
  readonly tasks?: ReadonlyArray<TaskState> | undefined
  readonly reported?: Reported | undefined
  readonly estimate?: Estimate | undefined
  readonly appData?: Json | undefined
  /** It said or did something that no item showed. */
  readonly isUnheard?: boolean | undefined
  /** How many items of its transcript have dropped out of `seen`. */
  readonly forgottenItems?: number | undefined
  /** The run whose end will never be told, and since when it has been silent. With no time, since the next tick. */
  readonly untold?: { readonly run: number; readonly since: number | null } | undefined
}

/** Written out for the same reason as `lifeWith`. */
export function extrasWith(extras: Extras | undefined, changes: Extras): Extras {
  const copy = {
    runs: extras?.runs,
    runStartedAt: extras?.runStartedAt,
    activeAt: extras?.activeAt,
    isGuardStop: extras?.isGuardStop,
    tasks: extras?.tasks,
    reported: extras?.reported,
    estimate: extras?.estimate,
    appData: extras?.appData,
    isUnheard: extras?.isUnheard,
    forgottenItems: extras?.forgottenItems,
    untold: extras?.untold,
  } satisfies Record<keyof Extras, unknown>
  return Object.assign(copy, changes)
}

export const withExtras = (thread: Thread, changes: Extras): Thread =>
  threadWith(thread, { extras: extrasWith(thread.extras, changes) })

/** All that is known of a thread, be it a root, a child, or neither yet. It is plain, immutable data. */
export interface Thread {
  readonly life: Life
  readonly work: WorkInHand
  readonly spend: ThreadSpend
  readonly details: KnownDetails
  /** For a child of the app's: who does its current run. */
  readonly tier?: RunSignal["tier"]
  readonly willWake?: WakeReason | undefined
  readonly isAmbient?: boolean | undefined
  /** For a thread that is tallied in parts. */
  readonly books?: Books | undefined
  /** Its spawning calls that gave no child. An empty id stands for children of which nothing is known. */
  readonly lacks?: ReadonlyArray<string> | undefined
  readonly contextTokens: number | null
  /** The latest items and requests, so that a repeat is told from a new one. */
  readonly seen: ReadonlyArray<string>
  readonly facts?: KnownFacts | undefined
  readonly extras?: Extras | undefined
}

export const initialThread: Thread = {
  life: initialLife,
  work: initialWork,
  spend: initialSpend,
  details: { name: null, nickname: null, role: null, model: null, prompt: null, spawnCallId: null },
  contextTokens: null,
  seen: [],
}

/** Written out for the same reason as `lifeWith`. */
export function threadWith(thread: Thread, changes: Partial<Thread>): Thread {
  const copy = {
    life: thread.life,
    work: thread.work,
    spend: thread.spend,
    details: thread.details,
    tier: thread.tier,
    willWake: thread.willWake,
    isAmbient: thread.isAmbient,
    books: thread.books,
    lacks: thread.lacks,
    contextTokens: thread.contextTokens,
    seen: thread.seen,
    facts: thread.facts,
    extras: thread.extras,
  } satisfies Record<keyof Thread, unknown>
  return Object.assign(copy, changes)
}
