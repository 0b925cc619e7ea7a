// A root's own turns and spend. No row marks a turn, so the conversation's shape does, as for a child's runs.

import {
  type Fields,
  fieldsOf,
  type Outcome,
  type Signal,
  type TallySignal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { OUT_OF_TOKENS } from "../endings.ts"
import { blocksOf, contentText, STOPPED_CALL, tokensOf } from "../messages.ts"
import { Message } from "../wire.ts"
import type { Kinship } from "./family.ts"
import { CUT_OFF, HOOK_FEEDBACK, isLastReason, nthRun, replyAfter, type ReplyState, wasCut } from "./rows.ts"
import { Requests, Unseen } from "./spend.ts"

const checkMessage = shapeChecker(Message)

/** What the user ran without asking a model. If one answers after all, its reply begins the turn. */
const LOCAL_COMMAND = /^\s*<(?:command-name|local-command-\w+|bash-\w+)>/

export class RootTurns {
  readonly #id: string
  readonly #family: Kinship
  readonly #requests = new Requests()
  readonly #unseen = new Unseen()
  /** A row that is saved twice must not begin a turn twice. */
  readonly #rows = new Set<string>()
  #turns = 0
  #isOpen = false
  #reply: ReplyState = "none"
  #said: string | undefined
  #attemptsBeforeTurn = 0
  /** When the session's first prompt was queued, if the file opens with that. */
  #openedAt: number | undefined
  #told: TallySignal | undefined

  constructor(id: string, family: Kinship) {
    this.#family = family
    this.#id = id
  }

  /** It shows in the next tally. */
  noteAttempt(id: unknown): void {
    this.#unseen.noteRow({ type: "api-request", id })
  }

  read(row: Fields, at: number | undefined): Array<Signal> {
    if (this.#isCopied(row, at)) return []
    if (row.type === "user" || row.type === "assistant") return this.#readMessage(row)
    if (row.type === "queue-operation" && this.#rows.size === 0) this.#openedAt ??= at
    if (row.type !== "system") return []
    this.#unseen.noteRow(row)
    return [...this.#news(), ...(row.subtype === "turn_duration" ? this.#finishIfAnswered() : [])]
  }

  /** A resume under a new id and a fork begin with rows of another session, which has paid for them. */
  #isCopied({ sessionId, forkedFrom }: Fields, at: number | undefined): boolean {
    if (isSet(forkedFrom) || (isSet(sessionId) && sessionId !== this.#id)) return true
    return this.#rows.size === 0 && (at ?? Infinity) < (this.#openedAt ?? -Infinity)
  }

  #whyIncomplete(): TallySignal["incompleteReason"] {
    const [requests, unseen] = [this.#requests, this.#unseen]
    if (unseen.hasLostCall || unseen.attempts > requests.count) return "call_abandoned"
    const isCounted = requests.areFinal && unseen.missingCounts === undefined
    return isCounted && !unseen.hasHiddenCall && !this.#family.hasUnlistedSpend ? null : "partly_reported"
  }

  /** The tally, if it has changed. */
  #news(): Array<Signal> {
    const { tokens, steps, latest } = this.#requests.figures
    const incompleteReason = this.#whyIncomplete()
    if (steps === 0 || (tokens === this.#told?.tokens && incompleteReason === this.#told.incompleteReason)) return []
    this.#told = { type: "tally", id: this.#id, tokens, steps, latest, costUsd: null, incompleteReason }
    return [this.#told]
  }

  #begin(): Array<Signal> {
    this.#isOpen = true
    this.#reply = "none"
    this.#said = undefined
    this.#attemptsBeforeTurn = this.#unseen.attempts
    return [{ type: "run", id: this.#id, run: nthRun(++this.#turns) }]
  }

  #finish(outcome: Outcome): Array<Signal> {
    if (!this.#isOpen) return this.#news()
    this.#isOpen = false
    this.#unseen.hasLostCall ||= outcome.status !== "completed"
    return [...this.#news(), { type: "report", id: this.#id, run: nthRun(this.#turns), ...outcome }]
  }

  /** For a turn that is known to be over, though its last reply did not say so. */
  #finishIfAnswered(): Array<Signal> {
    if (this.#reply === "out_of_tokens") return this.#finish({ status: "failed", error: OUT_OF_TOKENS })
    const isAnswered = this.#reply === "answer" || this.#reply === "maybe_answer"
    return isAnswered ? this.#finish({ status: "completed", result: this.#said }) : []
  }

  #readMessage(row: Fields): Array<Signal> {
    const line = checkMessage(row)
    if (line instanceof WrongShape) {
      this.#unseen.hasLostCall ||= row.type === "assistant"
      return this.#news()
    }
    const key = line.uuid && `${line.uuid},${textOf(row.timestamp)}`
    if (key && this.#rows.has(key)) return []
    if (key) this.#rows.add(key)
    this.#unseen.noteMessage(line, row)
    if (row.type === "user") return [...this.#readUser(line, row), ...this.#news()]
    return line.message.model === "<synthetic>" ? this.#readSynthetic(line, row) : this.#readReply(line, row)
  }

  #readUser(line: Message, row: Fields): Array<Signal> {
    if (blocksOf(line).some(({ type }) => type === "tool_result")) return []
    const text = contentText(line.message.content)
    if (STOPPED_CALL.test(text)) return this.#finish({ status: "interrupted" })
    const isNote = row.isMeta === true && row.origin === undefined
    this.#unseen.hasLostCall ||= isNote && CUT_OFF.test(text)
    if (isNote || row.isCompactSummary === true || HOOK_FEEDBACK.test(text)) return []
    const ended = this.#finishIfAnswered()
    if (LOCAL_COMMAND.test(text)) return ended
    if (!this.#isOpen) return [...ended, ...this.#begin()]
    // Several prompts may open one turn, and a notice may reach a turn at work.
    const hasAsked = this.#reply !== "none" || this.#unseen.attempts > this.#attemptsBeforeTurn
    if (!hasAsked || (row.origin !== undefined && row.turnPosition === undefined)) return []
    this.#unseen.hasLostCall = true
    return this.#begin()
  }

  /** A synthetic message carries the text of an API error. No model wrote it. */
  #readSynthetic(line: Message, row: Fields): Array<Signal> {
    if (row.isApiErrorMessage !== true && textOf(row.error) === undefined) return []
    this.#unseen.hasLostCall = true
    if (fieldsOf(row.message).stop_reason === "tool_use") return this.#news()
    return this.#finish({ status: "failed", error: contentText(line.message.content) })
  }

  #readReply(line: Message, row: Fields): Array<Signal> {
    const { id, model, usage, content } = line.message
    const requestId = id ?? textOf(row.requestId) ?? line.uuid ?? ""
    const stopReason = textOf(fieldsOf(row.message).stop_reason)
    const isNew = !this.#requests.has(requestId)
    const began = isNew && !this.#isOpen ? this.#begin() : []
    const tokens = tokensOf(usage ?? {})
    const isFinal = stopReason !== undefined && tokens.inputTokens > 0 && !wasCut(row)
    this.#requests.add(requestId, { model: model ?? null, tokens }, isFinal)
    this.#reply =
      wasCut(row) && isLastReason(stopReason) ? "work" : replyAfter(isNew ? "none" : this.#reply, line, stopReason)
    this.#said = textOf(contentText(content)) ?? (isNew ? undefined : this.#said)
    // Every block bears the stop reason, and thinking comes before the answer.
    const isAnswer = this.#reply === "answer" && this.#said !== undefined
    return [...began, ...(isAnswer ? this.#finishIfAnswered() : this.#news())]
  }
}

const isSet = (value: unknown): boolean => value !== undefined && value !== null
