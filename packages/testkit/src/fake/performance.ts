// Plays one script to one client. The provider's frames keep their order, and each waits for all that the app had sent
// before it.

import { isRecord } from "@agent-rollcall/core/adapter"
import { parseObject } from "@agent-rollcall/node/internal"
import { isOptional, isOptionalField, show, showDifferences } from "./compare.ts"
import type { Ids } from "./ids.ts"
import { answeredIdOf, type Exit, frameNameOf, requestIdOf, type Script, type ScriptStep } from "./script.ts"

/** How long the response to a request that came early waits for the requests that were recorded before it. */
const REORDER_MS = 50

/** The fake's end of a pipe or a socket. */
export interface ClientLine {
  readonly write: (text: string) => void
  /** `complaint` is for the client's eyes. */
  readonly end: (exit: Exit, complaint?: string) => void
}

export interface Listener {
  readonly onText: (text: string) => void
  /** The client has no more to say. */
  readonly onEnd: () => void
}

export interface Staging {
  readonly line: ClientLine
  readonly ids: Ids
  readonly ignored: ReadonlySet<string>
  readonly onStray: (message: string) => void
}

export class Performance implements Listener {
  readonly #stage: Staging
  readonly #exit: Exit | undefined
  /** What has not happened yet, in the recorded order. */
  readonly #left: Set<ScriptStep>
  readonly #expected: Set<ScriptStep>
  readonly #isOneWay: boolean
  #isOver = false

  constructor({ steps, exit }: Script, stage: Staging) {
    this.#stage = stage
    this.#exit = exit
    this.#left = new Set(steps)
    this.#expected = new Set(steps.filter(({ kind }) => kind === "outbound"))
    this.#isOneWay = this.#expected.size === 0
    this.#advance()
  }

  onText(text: string): void {
    if (this.#isOver) return
    const { ids, ignored } = this.#stage
    const sent = parseObject(text) ?? text
    for (const step of this.#expected) {
      const { differences, accept } = ids.compare(step.frame, sent, ignored)
      if (!differences.every(isOptionalField)) continue
      accept()
      this.#expected.delete(step)
      this.#left.delete(step)
      this.#advance()
      return this.#answerAhead(step)
    }
    const message = this.#explain(sent)
    if (isRecord(sent) && "method" in sent && "id" in sent) {
      this.#stage.line.write(JSON.stringify({ jsonrpc: sent.jsonrpc, id: sent.id, error: { code: -32600, message } }))
      if (isOptional(sent)) return
    }
    this.#stray(message)
  }

  onEnd(): void {
    const [next] = this.#expected
    if (next === undefined) return this.end({ code: 0, signal: null })
    this.#stray(
      `The client left without sending ${frameNameOf(next.frame)}, of line ${next.line}:\n  ${show(next.frame)}`,
    )
  }

  end(exit: Exit, complaint?: string): void {
    if (this.#isOver) return
    this.#isOver = true
    this.#stage.line.end(exit, complaint)
  }

  #stray(message: string): void {
    if (!this.#isOver) this.#stage.onStray(message)
    this.end({ code: 1, signal: null }, message)
  }

  #play(step: ScriptStep): void {
    if (this.#isOver || !this.#left.delete(step)) return
    const { line, ids } = this.#stage
    line.write(typeof step.frame === "string" ? step.frame : JSON.stringify(ids.translate(step.frame)))
  }

  #advance(): void {
    for (const step of this.#left) {
      if (step.kind === "outbound") return
      this.#play(step)
    }
    if (this.#exit) this.end(this.#exit)
  }

  /** The client may be waiting for this response before it sends what the recording has first. */
  #answerAhead(request: ScriptStep): void {
    const id = requestIdOf(request.frame)
    if (id === undefined) return
    for (const step of this.#left) {
      if (step.kind === "inbound" && step.line > request.line && answeredIdOf(step.frame) === id) {
        return void setTimeout(() => this.#play(step), REORDER_MS).unref()
      }
    }
  }

  #explain(sent: unknown): string {
    const { ids, ignored } = this.#stage
    const name = frameNameOf(sent)
    if (this.#isOneWay) {
      return `The client sent ${name}, but the recording has only the provider's frames. Record both directions, as \`rollcall record\` does.`
    }
    const expected = [...this.#expected]
    const nearest = expected.find(({ frame }) => frameNameOf(frame) === name) ?? expected[0]
    if (nearest === undefined) return `The client sent ${name}, and the recording expects no more:\n  ${show(sent)}`
    const wanted = frameNameOf(nearest.frame)
    const where = `line ${nearest.line} of the recording`
    return wanted === name
      ? `The client sent ${name}, but not as on ${where}:\n${showDifferences(ids.compare(nearest.frame, sent, ignored).differences)}`
      : `The client sent ${name}, where ${where} has ${wanted}:\n  - recorded: ${show(nearest.frame)}\n  + sent:     ${show(sent)}`
  }
}

/** Gives a new client its part of the recording. `args` are those of its command line. */
export type Accept = (line: ClientLine, args: ReadonlyArray<string>) => Listener
