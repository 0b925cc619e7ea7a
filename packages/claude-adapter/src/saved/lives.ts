// Weighs what callers say of a child's runs against its own file, which has the last word.

import type { HintSource, Outcome, RunKey, Signal, Tokens } from "@agent-rollcall/core/adapter"
import { nthRun } from "./rows.ts"
import { type Call, HeardRuns, type Word } from "./runs.ts"
import { Transcript } from "./transcript.ts"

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
  return news.length === 0 || why === null ? news : [...news, { type: "gap", id, reason }]
}

export class Lives {
  readonly #transcripts = new Map<string, Transcript>()
  readonly #runs = new Map<string, HeardRuns>()

  transcriptOf(id: string): Transcript {
    const transcript = this.#transcripts.get(id) ?? new Transcript(id)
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
    return [{ type: "run", id, run: nthRun(runs.count) }, ...(own?.news() ?? [])]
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
    own?.hear({ run: count, end: outcome.status, at })
    const signals = own?.news() ?? []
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
