import type { WakeReason } from "../model.ts"
import type { RunSignal } from "../signal.ts"
import { initialLife, type Life } from "./life.ts"
import { initialSpend, type Spend } from "./spend.ts"
import type { Books } from "./tally.ts"
import { initialWork, type Work } from "./work.ts"

export const DETAIL_FIELDS = ["name", "nickname", "role", "model", "prompt", "spawnCallId"] as const

type KnownDetails = { readonly [Field in (typeof DETAIL_FIELDS)[number]]: string | null }

/** All that is known of a thread, be it a root, a child, or neither yet. It is plain, immutable data. */
export interface Thread {
  readonly life: Life
  readonly work: Work
  readonly spend: Spend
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
  } satisfies Record<keyof Thread, unknown>
  return Object.assign(copy, changes)
}

const LACKS_KEPT = 16

export function withLacks(thread: Thread, callId: string): Thread {
  const { lacks = [] } = thread
  if (lacks.includes(callId) || lacks.includes("")) return thread
  return threadWith(thread, { lacks: callId !== "" && lacks.length < LACKS_KEPT ? [...lacks, callId] : [""] })
}
