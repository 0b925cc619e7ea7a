// Weighs what callers say of a child's runs against its own file, which has the last word.

import type { HintSource, Outcome, RunKey, Signal, Tokens, Wants } from "@agent-rollcall/core/adapter"
import { nthRun } from "./rows.ts"
import { Transcript } from "./transcript.ts"

// The runs of one child, as its callers count them. One end is told several times, in several ways and in any order.

/** A caller's tool call. */
export interface Call {
  readonly id: string
  readonly at: number | undefined
}

/** What tells of an end. */
interface Word {
  readonly at: number | undefined
  /** The call that began the run, where the word names it. */
  readonly callId?: string | undefined
  /** For a message, which is saved when it is queued and again when it is delivered: what its copies share. */
  readonly key?: string | undefined
  readonly isDelivered?: boolean | undefined
  /** Each run has at most one such word, so a second one is about another run. */
  readonly isOncePerRun?: boolean | undefined
}

class HeardRuns {
  count = 0
  #hasEnded = false
  #hasLastWord = false
  /** The end that told of the latest run, while no call has been found to have begun it. */
  #unclaimed: Word | undefined
  /** The runs whose call or notice has told how they ended. */
  readonly #told = new Set<number>()
  readonly #byCall = new Map<string, number>()
  /** By key: the times of its copies. */
  readonly #copies = new Map<string, Record<"queued" | "delivered", Set<number | undefined>>>()

  /** How many runs were begun by a call. */
  get calls(): number {
    return this.#byCall.size
  }

  runOf(callId: string): number | undefined {
    return this.#byCall.get(callId)
  }

  /** False if that run is known already. A quick child's notice can be saved ahead of the receipt for its call. */
  begin({ id, at }: Call): boolean {
    if (this.#byCall.has(id)) return false
    const endedAt = this.#unclaimed?.at
    const isOver =
      this.#unclaimed !== undefined &&
      (at === undefined || endedAt === undefined ? this.#byCall.size === 0 : endedAt >= at)
    this.#unclaimed = undefined
    if (!isOver) this.#open()
    this.#byCall.set(id, this.count)
    return !isOver
  }

  /** Whether it is news of the latest run. Two runs can end in the same words, if a run is there for them to end. */
  isNew({ key, at, isDelivered, callId }: Word): boolean {
    if (key === undefined) return true
    const copies = this.#copies.get(key) ?? { queued: new Set(), delivered: new Set() }
    this.#copies.set(key, copies)
    const told = Math.max(copies.queued.size, copies.delivered.size)
    const { size } = copies[isDelivered ? "delivered" : "queued"].add(at)
    if (told > 0 && (size <= told || this.#hasEnded)) return false
    // A child's file has only the delivery of a notice, which can come after the call that resumes its child.
    const run = this.#byCall.get(callId ?? "") ?? this.count
    if (run === this.count || this.#told.has(run)) return true
    this.#told.add(run)
    return false
  }

  /** Gives the run that has ended. Its background work can wake a child unasked, and only the second end shows it. */
  end(word: Word): number {
    if (this.count === 0 || (word.isOncePerRun && this.#hasLastWord)) {
      this.#open()
      this.#unclaimed = word
    }
    this.#hasEnded = true
    this.#hasLastWord ||= word.isOncePerRun === true
    if (word.isOncePerRun || word.callId !== undefined) this.#told.add(this.count)
    return this.count
  }

  #open(): void {
    this.count++
    this.#hasEnded = this.#hasLastWord = false
  }
}

// Their word beside the child's own.

/** A caller's word of an end, and what it tells of that run. */
export interface Ending extends Word {
  readonly outcome: Outcome
  /** With none, it is a report. */
  readonly source?: HintSource | undefined
  readonly toolCalls?: number | undefined
  readonly contextTokens?: number | undefined
  readonly lastRequest?: Tokens | undefined
}

/** A tally from a row that is older than the child's end counts as stale, and a gap does not. */
function lateNews(own: Transcript): Array<Signal> {
  const news = own.news()
  const { id, incompleteReason: why } = own.tally
  const reason = why === "call_abandoned" ? why : "partly_reported"
  const gaps: Array<Signal> = news.length === 0 || why === null ? [] : [{ type: "gap", id, reason }]
  return [...news, ...gaps, ...own.holes()]
}

export class Lives {
  readonly #transcripts = new Map<string, Transcript>()
  readonly #runs = new Map<string, HeardRuns>()
  readonly #wants: Wants

  constructor(wants: Wants) {
    this.#wants = wants
  }

  transcriptOf(id: string): Transcript {
    const transcript = this.#transcripts.get(id) ?? new Transcript(id, this.#wants)
    this.#transcripts.set(id, transcript)
    return transcript
  }

  hasOwnRequests(id: string): boolean {
    return (this.#transcripts.get(id)?.requests.count ?? 0) > 0
  }

  #runsOf(id: string): HeardRuns {
    const runs = this.#runs.get(id) ?? new HeardRuns()
    this.#runs.set(id, runs)
    return runs
  }

  runOfCall(id: string, callId: string): RunKey {
    return nthRun(this.#runsOf(id).runOf(callId) ?? 1)
  }

  /** A caller's word that a run began. */
  begin(id: string, call: Call): Array<Signal> {
    const runs = this.#runsOf(id)
    if (!runs.begin(call)) return []
    const own = this.#transcripts.get(id)
    const isPastFile = own === undefined || (runs.count > own.runs && (call.at ?? -Infinity) > own.latestAt)
    if (own !== undefined) own.runsCalled = runs.calls
    if (!isPastFile) return lateNews(own)
    own?.hear({ run: runs.count })
    return [{ type: "run", id, run: nthRun(runs.count) }, ...(own === undefined ? [] : [...own.news(), ...own.holes()])]
  }

  /** False for a copy of a message that was read before, and for one about an earlier run. */
  isNew(id: string, word: Word): boolean {
    return this.#runsOf(id).isNew(word)
  }

  /** A caller's word of an end. It closes only a run that the child's own file leaves open. */
  end(id: string, ending: Ending): Array<Signal> {
    const { at, source, toolCalls, contextTokens, lastRequest: tokens } = ending
    const heard = this.#runsOf(id).end(ending)
    const own = this.#transcripts.get(id)
    if (tokens !== undefined) own?.requests.amend(tokens)
    own?.unseen.hearToolCalls(toolCalls ?? 0)
    const isInFile = own !== undefined && own.runs > 0 && !own.isBehind
    if (isInFile && (at ?? Infinity) < own.latestAt) {
      // The file has gone on since, and may not show that an earlier run was cut short.
      own.unseen.hasLostCall ||= ending.outcome.status !== "completed"
      return lateNews(own)
    }
    const count = isInFile ? own.runs : heard
    const run = nthRun(count)
    const outcome = isInFile ? own.correct(ending.outcome) : ending.outcome
    own?.hear({ run: count, end: outcome.status, at, result: outcome.result })
    const signals = own === undefined ? [] : [...own.news(), ...own.holes()]
    if (toolCalls || contextTokens) signals.push({ type: "output", id, run, passive: true, toolCalls, contextTokens })
    // The last request alone. The tally of the child's own file replaces it.
    if (tokens?.inputTokens) signals.push({ type: "call", id, run, messageId: null, tokens, exact: false })
    if (isInFile && own.end !== undefined) return signals
    return [
      ...signals,
      source ? { type: "hint", id, run, source, ...outcome } : { type: "report", id, run, ...outcome },
    ]
  }
}
