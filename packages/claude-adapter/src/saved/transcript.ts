// A child's own file: its runs, what it did, and what it spent. No row marks a run, so the conversation's shape does.

import {
  type EndStatus,
  type Fields,
  fieldsOf,
  type Outcome,
  type Signal,
  type TallySignal,
  textOf,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { HANDBACK_REFUSED, OUT_OF_TOKENS } from "../endings.ts"
import { promptItem } from "../hearing.ts"
import { NO_WANTS, type Reading } from "../identities.ts"
import { blocksOf, contentText, itemsIn, STOPPED_CALL, tokensOf } from "../messages.ts"
import type { NumberedStep, StepList } from "../thoughts.ts"
import { Message } from "../wire.ts"
import {
  CUT_OFF,
  type Handback,
  handbackIn,
  HOOK_FEEDBACK,
  isLastReason,
  nthRun,
  promptIn,
  replyAfter,
  type ReplyState,
  steeringIn,
  wasCut,
} from "./rows.ts"
import { Requests, Unseen } from "./spend.ts"

const checkMessage = shapeChecker(Message)

interface Heard {
  readonly run: number
  readonly end?: EndStatus | undefined
  readonly at?: number | undefined
  readonly result?: Outcome["result"]
}

/** Enough to know a text by, however a caller's copy of it is indented or cut. */
const OPENING_LENGTH = 60
const unspaced = (text: string): string => text.replace(/\s+/g, "")

export class Transcript {
  readonly id: string
  readonly requests = new Requests()
  readonly unseen = new Unseen()
  runs = 0
  /** How many runs its callers began. A file with fewer has lost some. */
  runsCalled = 0
  beganInBackground = false
  /** How the latest run ended. */
  end: EndStatus | undefined
  /** The time of the latest prompt or reply. A tool's result can trail the end of its run. */
  latestAt = -Infinity
  #reply: ReplyState = "none"
  #handback: Handback | undefined
  /** The latest run that its caller spoke of. */
  #heard: Heard = { run: 0 }
  #attemptsBeforeRun = 0
  /** A row that is saved twice must not begin a run twice. */
  readonly #rows = new Set<string>()
  #told: TallySignal | undefined
  #isUnheard = false
  #hasLostText = false
  /** How its latest text begins. Kept only if thoughts are wanted. */
  #opening = ""
  #cwd: string | undefined
  #effort: string | undefined
  #areFactsNew = false
  #steps: ReadonlyArray<NumberedStep> = []
  readonly #wants: Wants

  constructor(id: string, wants: Wants = NO_WANTS) {
    this.id = id
    this.#wants = wants
  }

  /** Undefined unless thoughts are wanted. */
  get plan(): StepList | undefined {
    return this.#wants.thoughts ? { get: () => this.#steps, set: (steps) => (this.#steps = steps) } : undefined
  }

  /** Its caller tells of a run that the file does not have. */
  get isBehind(): boolean {
    return this.#heard.run > this.runs
  }

  get tally(): TallySignal {
    const { tokens, steps, latest } = this.requests.figures
    return { type: "tally", id: this.id, tokens, steps, latest, costUsd: null, incompleteReason: this.#whyIncomplete() }
  }

  #whyIncomplete(): TallySignal["incompleteReason"] {
    const { requests, unseen } = this
    if (unseen.hasLostCall) return "call_abandoned"
    const heardEnd = this.#heard.run >= this.runs ? this.#heard.end : undefined
    if (heardEnd !== undefined && heardEnd !== "completed" && this.end === undefined) return "call_abandoned"
    if (this.#reply !== "answer") {
      return heardEnd === "completed" || this.#reply === "maybe_answer" ? "partly_reported" : "call_abandoned"
    }
    if (unseen.attempts > requests.count) return "call_abandoned"
    const lacksRuns = this.isBehind || this.runsCalled > this.runs
    const isCounted = requests.areFinal && unseen.missingCounts === undefined
    return isCounted && !unseen.hasHiddenCall && !lacksRuns ? null : "partly_reported"
  }

  /** The tally, if it has changed. With no request in the file, what its caller was told stands. */
  news(): Array<Signal> {
    const { tally } = this
    const isSame = tally.tokens === this.#told?.tokens && tally.incompleteReason === this.#told.incompleteReason
    if (isSame || tally.steps === 0) return []
    this.#told = tally
    return [tally]
  }

  /** Says once that the file lacks some of what the child did. */
  holes(): Array<Signal> {
    if (!this.#wants.thoughts || this.#isUnheard) return []
    const lacksAnswer = this.#heard.run === this.runs && this.#heard.end === "completed" && !this.#hasAnswer()
    this.#isUnheard =
      lacksAnswer || this.#hasLostText || this.unseen.lacksRows || this.isBehind || this.runsCalled > this.runs
    return this.#isUnheard ? [{ type: "unheard", id: this.id }] : []
  }

  /** With no stop reason, only its caller's copy tells an answer from words along the way. */
  #hasAnswer(): boolean {
    if (this.end !== undefined) return true
    if (this.#reply !== "maybe_answer") return this.#reply !== "none" && this.#reply !== "work"
    const { result } = this.#heard
    return !result || unspaced(result).includes(this.#opening)
  }

  #noteTexts(line: Message): void {
    for (const { type, text } of blocksOf(line)) {
      if (type !== "text") continue
      if (typeof text === "string") this.#opening = unspaced(text.slice(0, OPENING_LENGTH))
      else this.#hasLostText = true
    }
  }

  /** Its folder and effort, if the rows have changed them since the last call. */
  newFacts(): Array<Signal> {
    if (!this.#areFactsNew) return []
    this.#areFactsNew = false
    return [{ type: "describe", id: this.id, cwd: this.#cwd, effort: this.#effort }]
  }

  /** The first folder is the one that it was given. A `cd` moves only its shell. */
  #noteFacts(row: Fields): void {
    const [cwd, effort] = [this.#cwd ?? textOf(row.cwd), textOf(row.effort) ?? this.#effort]
    this.#areFactsNew ||= cwd !== this.#cwd || effort !== this.#effort
    this.#cwd = cwd
    this.#effort = effort
  }

  /** Its caller's word that a run began, or how it ended. */
  hear(heard: Heard): void {
    const { run, end } = this.#heard
    if (heard.run > run || (heard.run === run && end === undefined)) this.#heard = heard
  }

  /** A caller's word of the latest run, with what the file knows better. */
  correct(outcome: Outcome): Outcome {
    if (outcome.status !== "completed" || this.isBehind) return outcome
    if (this.#reply === "out_of_tokens") return { status: "failed", error: OUT_OF_TOKENS }
    return { ...outcome, result: outcome.result ?? this.#handback?.report }
  }

  read(row: Fields, at: number | undefined): Reading {
    this.unseen.noteRow(row)
    if (row.type !== "user" && row.type !== "assistant") return [...this.#readSteering(row), ...this.news()]
    const line = checkMessage(row)
    if (line instanceof WrongShape) {
      this.unseen.hasLostCall ||= row.type === "assistant"
      return line
    }
    const key = line.uuid && [line.uuid, textOf(row.timestamp)].join()
    if (key && this.#rows.has(key)) return []
    if (key) this.#rows.add(key)
    this.unseen.noteMessage(line, row)
    this.#noteFacts(row)
    if (this.#wants.thoughts) this.#noteTexts(line)
    if (blocksOf(line).some(({ type }) => type === "tool_result")) {
      return [...this.#items(line, "user"), ...this.#readHandback(line), ...this.news()]
    }
    this.latestAt = Math.max(this.latestAt, at ?? -Infinity)
    const signals = row.type === "user" ? this.#readUser(line, row) : this.#readAssistant(line, row)
    return [...signals, ...this.news()]
  }

  #begin(): Array<Signal> {
    this.end = this.#handback = undefined
    this.#reply = "none"
    this.#attemptsBeforeRun = this.unseen.attempts
    return [{ type: "run", id: this.id, run: nthRun(++this.runs) }]
  }

  #finish(outcome: Outcome): Array<Signal> {
    if (this.end !== undefined) return []
    this.end = outcome.status
    this.unseen.hasLostCall ||= outcome.status !== "completed"
    return [...this.news(), { type: "report", id: this.id, run: nthRun(this.runs), ...outcome }]
  }

  #items(line: Message, role: "user" | "assistant"): Array<Signal> {
    return itemsIn(line, role, this.id, nthRun(this.runs), this.plan)
  }

  #readSteering(row: Fields): Array<Signal> {
    const text = this.#wants.thoughts && this.runs > 0 ? steeringIn(row) : undefined
    if (text === undefined) return []
    const item = { kind: "text", id: `${textOf(row.uuid) ?? text.length}:0`, role: "user", text } as const
    return [{ type: "thought", id: this.id, run: nthRun(this.runs), item }]
  }

  #readUser(line: Message, row: Fields): Array<Signal> {
    const text = contentText(line.message.content)
    if (this.runs > 0 && STOPPED_CALL.test(text)) {
      return [...this.#items(line, "user"), ...this.#finish({ status: "interrupted" })]
    }
    const isNote = row.isMeta === true && row.origin === undefined
    const isRedone = isNote && CUT_OFF.test(text)
    this.unseen.hasLostCall ||= isRedone
    // A hook that keeps a child from ending carries its run on, and so does an answer that broke off.
    if (isRedone || HOOK_FEEDBACK.test(text)) {
      this.end = undefined
      this.#reply = "work"
      return []
    }
    if (isNote || (row.isCompactSummary === true && this.runs > 0)) return []
    const began = this.#beginAtPrompt(row)
    const isForwarded = this.runs === 1 && !this.beganInBackground
    if (began.length === 0 || text === "" || isForwarded) return [...began, ...this.#items(line, "user")]
    const item = promptItem(this.runs, promptIn(text))
    return [...began, { type: "output", id: this.id, run: nthRun(this.runs), item }]
  }

  #beginAtPrompt(row: Fields): Array<Signal> {
    if (this.runs === 0 || this.end !== undefined) return this.#begin()
    if (this.#reply === "maybe_answer") return [...this.#finish({ status: "completed" }), ...this.#begin()]
    // The versions that save their attempts hand a child at work its messages as attachments.
    const isResumed = row.origin !== undefined && this.unseen.attempts > this.#attemptsBeforeRun
    const hasEnded = this.#heard.run === this.runs && (this.#heard.at ?? Infinity) < this.latestAt
    if (!isResumed && !hasEnded) return []
    this.unseen.hasLostCall = true
    return this.#begin()
  }

  #readHandback(line: Message): Array<Signal> {
    const handback = this.#handback
    const receipt = handback && blocksOf(line).find(({ tool_use_id: callId }) => callId === handback.callId)
    if (handback === undefined || receipt === undefined) return []
    if (!receipt.is_error && !HANDBACK_REFUSED.test(contentText(receipt.content))) {
      return this.#finish({ status: "completed", result: handback.report })
    }
    if (this.end === undefined) this.#handback = undefined
    this.#reply = "work"
    return []
  }

  /** A synthetic message carries the text of an API error. No model wrote it. */
  #readSynthetic(line: Message, row: Fields): Array<Signal> {
    if (row.isApiErrorMessage !== true && textOf(row.error) === undefined) return []
    this.unseen.hasLostCall = true
    // A stream that broke after a whole tool call: the run goes on with that call's result.
    if (fieldsOf(row.message).stop_reason === "tool_use") return []
    const began = this.runs === 0 ? this.#begin() : []
    const error = contentText(line.message.content)
    return [...began, ...this.#items(line, "assistant"), ...this.#finish({ status: "failed", error })]
  }

  #readAssistant(line: Message, row: Fields): Array<Signal> {
    const { model, usage } = line.message
    if (model === "<synthetic>") return this.#readSynthetic(line, row)
    const requestId = line.message.id ?? textOf(row.requestId) ?? line.uuid ?? ""
    const stopReason = textOf(fieldsOf(row.message).stop_reason)
    const isNew = !this.requests.has(requestId)
    // A child may say a last word after its handback.
    const isBetweenRuns = this.runs === 0 || (this.end !== undefined && this.#handback === undefined)
    const signals = isNew && isBetweenRuns ? this.#begin() : []
    if (this.requests.count === 0) signals.push({ type: "describe", id: this.id, model })
    signals.push(...this.#items(line, "assistant"))
    const tokens = tokensOf(usage ?? {})
    this.requests.add(
      requestId,
      { model: model ?? null, tokens },
      stopReason !== undefined && tokens.inputTokens > 0 && !wasCut(row),
    )
    this.#reply = replyAfter(isNew ? "none" : this.#reply, line, stopReason)
    if (this.end === undefined) this.#handback = handbackIn(line) ?? this.#handback
    if (!isLastReason(stopReason)) return signals
    const { inputTokens, outputTokens } = this.requests.latest
    signals.push({ type: "output", id: this.id, passive: true, contextTokens: inputTokens + outputTokens })
    // Every block bears the stop reason, and thinking comes before the answer.
    const isAnswer = !wasCut(row) && blocksOf(line).some(({ type }) => type === "text")
    return isAnswer ? [...signals, ...this.#finish({ status: "completed" })] : signals
  }
}
