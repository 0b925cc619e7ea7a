// What one thread sends about itself. It is the same in both multi-agent versions.

import type { ScenarioTokens, Stage } from "@agent-rollcall/core/adapter"
import { addSpend, NO_SPEND } from "@agent-rollcall/core/internal"
import * as Frames from "./frames.ts"

export class ThreadWriter {
  /** The latest turn. Its ids are empty before the first. */
  turn: Frames.Turn
  /** What a version 1 parent is told of the latest turn. */
  state: { readonly status: string; readonly message: string | null } = { status: "pendingInit", message: null }
  readonly #stage: Stage
  readonly #id: string
  #total = NO_SPEND
  #unreported: ScenarioTokens | undefined
  #retries = 0
  #approval: { readonly requestId: number; readonly call: Frames.Command; readonly at: number } | undefined

  constructor(stage: Stage, id: string) {
    this.#stage = stage
    this.#id = id
    this.turn = { threadId: id, turnId: "", rootTurnId: "", startedAt: 0 }
  }

  status(type: Parameters<typeof Frames.statusChanged>[1]): void {
    this.#stage.emit(Frames.statusChanged(this.#id, type, this.#stage.now()))
  }

  /** Writes the item's start, and returns its time. */
  open(item: object): number {
    const at = this.#stage.now()
    this.#stage.emit(Frames.itemStarted(this.turn, item, at))
    return at
  }

  close(item: object, startedAt: number, turn = this.turn): object {
    const frame = Frames.itemCompleted(turn, item, this.#stage.now(), startedAt)
    this.#stage.emit(frame)
    return frame.params.item
  }

  begin(prompt: string | undefined, rootTurnId?: string): void {
    const turnId = this.#stage.uuid()
    this.status("active")
    this.turn = { threadId: this.#id, turnId, rootTurnId: rootTurnId ?? turnId, startedAt: this.#stage.now() }
    this.#retries = 0
    this.#stage.emit(Frames.turnStarted(this.turn))
    if (prompt === undefined) return
    const item = Frames.userMessage(this.#stage.uuid(), prompt)
    this.close(item, this.open(item))
  }

  say(text: string, phase: "commentary" | "final_answer"): object {
    const id = `msg_${this.#stage.serial()}`
    const at = this.open(Frames.agentMessage(id, "", phase))
    this.#stage.emit(Frames.messageDelta(this.turn, id, text, this.#stage.now()))
    const item = this.close(Frames.agentMessage(id, text, phase), at)
    this.reportSpend()
    return item
  }

  tool(command: string, output: string): void {
    const { call, at } = this.#startCommand(command)
    this.close(Frames.commandExecution(call, "completed", output), at)
    this.reportSpend()
  }

  ask(command: string, requestId: number): void {
    const { call, at } = this.#startCommand(command)
    this.#approval = { requestId, call, at }
    this.status("waitingOnApproval")
    this.#stage.emit(Frames.approvalRequest(this.turn, requestId, call, at))
  }

  answer(isAllowed: boolean, output: string): void {
    const { requestId, call, at } = this.#approval ?? this.#stage.refuse("no approval is open")
    this.#approval = undefined
    this.#stage.emit(Frames.requestResolved(this.#id, requestId, this.#stage.now()))
    this.status("active")
    this.close(Frames.commandExecution(call, isAllowed ? "completed" : "declined", output), at)
    this.reportSpend()
  }

  spend(tokens: ScenarioTokens): void {
    this.#unreported = addSpend(this.#unreported ?? NO_SPEND, tokens)
  }

  /** Codex reports a model call after its message, or once its tool has returned. */
  reportSpend(): void {
    const last = this.#unreported
    if (last === undefined) return
    this.#unreported = undefined
    this.#total = addSpend(this.#total, last)
    this.#stage.emit(Frames.tokenUsage(this.turn, { total: this.#total, last }, this.#stage.now()))
  }

  retry(): void {
    this.#stage.emit(Frames.retrying(this.turn, ++this.#retries, this.#stage.now()))
  }

  complete(result: string): void {
    const answer = this.say(result, "final_answer")
    this.status("idle")
    this.#end({ status: "completed", answer })
    this.state = { status: "completed", message: result }
  }

  fail(error: string): void {
    this.reportSpend()
    this.status("systemError")
    this.#stage.emit(Frames.error(this.turn, error, this.#stage.now()))
    this.#end({ status: "failed", error })
    this.state = { status: "errored", message: error }
  }

  interrupt(): void {
    const approval = this.#approval
    this.#approval = undefined
    this.reportSpend()
    if (approval) this.close(Frames.commandExecution(approval.call, "declined"), approval.at)
    this.status("idle")
    this.#end({ status: "interrupted" })
    if (approval) this.#stage.emit(Frames.requestResolved(this.#id, approval.requestId, this.#stage.now()))
    this.state = { status: "interrupted", message: null }
  }

  #startCommand(command: string) {
    const call = { id: `call_${this.#stage.serial()}`, command }
    return { call, at: this.open(Frames.commandExecution(call, "inProgress")) }
  }

  #end(end: Frames.TurnEnd): void {
    this.#stage.emit(Frames.turnCompleted(this.turn, end, this.#stage.now()))
  }
}
