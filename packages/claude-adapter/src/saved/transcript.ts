// A child's own file: its runs, what it did, and what it spent. No row marks a run, so the conversation's shape does.

import {
  type EndStatus,
  type Fields,
  fieldsOf,
  type Outcome,
  type Signal,
  type TallySignal,
  textOf,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/adapter/effect"
import type { Reading } from "../identities.ts"
import { blocksOf, itemsIn, STOPPED_CALL, contentText, tokensOf } from "../messages.ts"
import { Message } from "../wire.ts"
import { Requests } from "./requests.ts"
import { nthRun } from "./rows.ts"

const checkMessage = shapeChecker(Message)

const HOOK_FEEDBACK = /^(?:Subagent)?Stop hook feedback/

export class Transcript {
  readonly id: string
  readonly requests = new Requests()
  runs = 0
  /** How the latest run ended. */
  end: EndStatus | undefined
  /** The time of the latest message. */
  latestAt = -Infinity
  #hasLostCall = false
  #hasModel = false

  constructor(id: string) {
    this.id = id
  }

  get tally(): TallySignal {
    const { total: tokens, count: steps, areFinal } = this.requests
    const isCutShort = this.#hasLostCall || this.end !== "completed"
    const gap = isCutShort ? "call_abandoned" : steps === 0 ? "not_reported" : areFinal ? null : "partly_reported"
    return { type: "tally", id: this.id, tokens, steps, costUsd: null, incompleteReason: gap }
  }

  read(row: Fields, at: number | undefined): Reading {
    if (row.type === "system" && row.subtype === "api_error") this.#hasLostCall = true
    if (row.type !== "user" && row.type !== "assistant") return []
    const line = checkMessage(row)
    if (line instanceof WrongShape) {
      this.#hasLostCall ||= row.type === "assistant"
      return line
    }
    this.latestAt = Math.max(this.latestAt, at ?? -Infinity)
    return row.type === "user" ? this.#readUser(line, row) : this.#readAssistant(line, row)
  }

  #begin(): Array<Signal> {
    if (this.runs > 0 && this.end === undefined) return []
    this.end = undefined
    const run: Signal = { type: "run", id: this.id, run: nthRun(++this.runs) }
    return this.runs === 1 ? [run] : [run, this.tally]
  }

  #finish(outcome: Outcome): Array<Signal> {
    if (this.end !== undefined) return []
    this.end = outcome.status
    this.#hasLostCall ||= outcome.status !== "completed"
    return [{ type: "report", id: this.id, run: nthRun(this.runs), ...outcome }]
  }

  #items(line: Message, role: "user" | "assistant"): Array<Signal> {
    const run = nthRun(this.runs)
    return itemsIn(line, role).map((item) => ({ type: "output", id: this.id, run, item }))
  }

  #readUser(line: Message, row: Fields): Array<Signal> {
    if (blocksOf(line).some(({ type }) => type === "tool_result")) return this.#items(line, "user")
    const text = contentText(line.message.content)
    if (this.runs > 0 && STOPPED_CALL.test(text)) {
      return [...this.#items(line, "user"), ...this.#finish({ status: "interrupted" })]
    }
    // A hook that keeps a child from ending carries its run on.
    if (HOOK_FEEDBACK.test(text)) {
      this.end = undefined
      return []
    }
    if (row.isMeta === true && row.origin === undefined) return []
    return [...this.#begin(), ...this.#items(line, "user")]
  }

  #readAssistant(line: Message, row: Fields): Array<Signal> {
    const { model, usage, content } = line.message
    if (model === "<synthetic>") {
      if (row.isApiErrorMessage !== true) return []
      return [...this.#items(line, "assistant"), ...this.#finish({ status: "failed", error: contentText(content) })]
    }
    const requestId = line.message.id ?? textOf(row.requestId) ?? line.uuid ?? ""
    const stopReason = textOf(fieldsOf(row.message).stop_reason)
    const signals = this.requests.has(requestId) ? [] : this.#begin()
    if (!this.#hasModel) signals.push({ type: "describe", id: this.id, model })
    this.#hasModel = true
    signals.push(...this.#items(line, "assistant"))
    this.requests.add(requestId, tokensOf(usage ?? {}), Boolean(usage) && stopReason !== undefined)
    const isLast = stopReason === "end_turn" || stopReason === "stop_sequence"
    // Every block bears the stop reason, and thinking comes before the answer.
    const isAnswer = isLast && blocksOf(line).some(({ type }) => type === "text")
    const { inputTokens, outputTokens } = this.requests.latest
    const ended = isAnswer ? this.#finish({ status: "completed" }) : []
    const size: Signal = { type: "output", id: this.id, passive: true, contextTokens: inputTokens + outputTokens }
    return isLast ? [...signals, size, this.tally, ...ended] : [...signals, this.tally]
  }
}
