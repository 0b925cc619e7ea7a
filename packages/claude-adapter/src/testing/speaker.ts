// The messages of the root or of one child, as far as Claude forwards them.

import type { ScenarioTokens, Stage } from "@agent-rollcall/core/adapter"
import { addSpend, NO_SPEND } from "@agent-rollcall/core/internal"
import * as Frames from "./frames.ts"

export class Speaker {
  /** Null for the root. */
  readonly task: Frames.Task | null
  /** In this run. */
  spent = NO_SPEND
  /** The runs whose ends it has yet to be told of. They come with its next tool result. */
  notices: Array<string> = []
  readonly #stage: Stage
  readonly #stamp: () => Frames.Stamp
  #nextCall = NO_SPEND
  #progress: Frames.Progress = { contextTokens: 0, toolUses: 0 }
  #retries = 0
  #asked: Frames.ToolCall | undefined

  /** A speaker lasts for one run, or one turn of the root. */
  constructor(stage: Stage, stamp: () => Frames.Stamp, task: Frames.Task | null) {
    this.#stage = stage
    this.#stamp = stamp
    this.task = task
  }

  get #isForeground(): boolean {
    return this.task !== null && !this.task.isBackground
  }

  /** A foreground grandchild sends task lines alone. */
  get #isForwarded(): boolean {
    return !this.#isForeground || this.task?.under === undefined
  }

  spend(tokens: ScenarioTokens): void {
    this.#nextCall = addSpend(this.#nextCall, tokens)
    this.spent = addSpend(this.spent, tokens)
  }

  hear(block: object, details?: unknown): void {
    this.notices = []
    if (this.#isForwarded) this.#stage.emit(Frames.user(this.task, { block, details }, this.#stamp()))
  }

  say(text: string): Frames.Progress & { readonly tokens: ScenarioTokens } {
    const tokens = this.#callModel()
    if (!this.#isForeground) this.#send(Frames.text(text), tokens)
    return { ...this.#progress, tokens }
  }

  call(call: Frames.ToolCall, activity: string): void {
    const tokens = this.#callModel()
    this.#progress = { ...this.#progress, toolUses: this.#progress.toolUses + 1 }
    if (!this.#isForeground) this.#send(Frames.toolUse(call), tokens)
    const now = { ...this.#progress, activity, toolName: call.name }
    if (this.task) this.#stage.emit(Frames.taskProgress(this.task, now, this.#stamp()))
    if (this.#isForeground && this.#isForwarded) this.#send(Frames.toolUse(call), tokens)
  }

  tool(command: string, output: string): void {
    this.hear(Frames.toolResult(this.#shell(command).id, output))
  }

  ask(command: string): void {
    this.#asked = this.#shell(command)
    this.#stage.emit(Frames.permissionRequest(this.task, this.#stage.uuid(), this.#asked, command))
  }

  answer(isAllowed: boolean, output: string): void {
    const { id } = this.#asked ?? this.#stage.refuse("no approval is open")
    this.#asked = undefined
    if (isAllowed) this.hear(Frames.toolResult(id, output))
    else this.hear(Frames.toolError(id, "Denied."), "Error: Denied.")
  }

  /** A background child's retries are not reported. */
  retry(): void {
    if (!this.task || !this.#isForeground || !this.#isForwarded) return
    this.#stage.emit(Frames.retry(this.task, ++this.#retries, this.#stamp()))
  }

  stopRetrying(): void {
    if (this.task && this.#retries > 0) this.#stage.emit(Frames.retry(this.task, null, this.#stamp()))
    this.#retries = 0
  }

  #shell(command: string): Frames.ToolCall {
    const call = { id: `toolu_${this.#stage.serial()}`, name: "Bash", input: { command } }
    this.call(call, `Running ${command}`)
    return call
  }

  #callModel(): ScenarioTokens {
    this.stopRetrying()
    const tokens = this.#nextCall
    this.#nextCall = NO_SPEND
    const contextTokens = tokens.inputTokens + tokens.outputTokens
    if (contextTokens > 0) this.#progress = { ...this.#progress, contextTokens }
    return tokens
  }

  #send(block: object, tokens: ScenarioTokens): void {
    this.#stage.emit(Frames.assistant(this.task, { id: String(this.#stage.serial()), block, tokens }, this.#stamp()))
  }
}
