// A server that several apps share sends each of them the requests of every child, and takes the first answer. So a
// request is served only once its thread is known to descend from one of this client's roots.

import type { Clock, Connection } from "@agent-rollcall/core"
import { messageOf, type Translator } from "@agent-rollcall/core/adapter"
import { backoff } from "@agent-rollcall/node/internal"
import type { Asker } from "../control/ask.ts"
import { learnParent } from "../control/family.ts"
import { originatorOf } from "../threads.ts"

export interface OwnershipParts {
  readonly asker: Asker
  readonly clock: Clock
  readonly warn: Connection["warn"]
  /** Undefined for any thread but a root of this client's. */
  readonly rootIdOf: (threadId: string) => string | undefined
  /** While a root is being opened, a tree that looks like another app's may be about to become ours. */
  readonly isOpeningRoot: () => boolean
}

interface Undecided {
  readonly threadId: string
  readonly serve: (rootId: string) => void
  failures: number
  isReading: boolean
  cancelRetry: () => void
}

type Ancestry =
  | { readonly kind: "ours"; readonly rootId: string }
  | { readonly kind: "foreign" }
  | { readonly kind: "unknown"; readonly above: string }

/** The server shows every app's roots. Another's is kept out of the tree, where it might be stopped with ours. */
export const withOwnRoots = (translator: Translator, isOwnRoot: (threadId: string) => boolean): Translator => ({
  ...translator,
  translate(frame) {
    const translation = translator.translate(frame)
    const foreign = translation.signals.find(({ type, id }) => type === "root" && !isOwnRoot(id))
    return foreign
      ? { ...translation, signals: translation.signals.filter(({ id }) => id !== foreign.id) }
      : translation
  },
})

export class Ownership {
  readonly #parts: OwnershipParts
  readonly #undecided = new Map<string, Undecided>()

  constructor(parts: OwnershipParts) {
    this.#parts = parts
  }

  /** Calls `serve` if the thread is ours, as soon as that is known. Another app's request is left alone. */
  claim(requestId: string, threadId: string, serve: Undecided["serve"]): void {
    if (this.#undecided.has(requestId)) return
    const request = { threadId, serve, failures: 0, isReading: false, cancelRetry() {} }
    this.#undecided.set(requestId, request)
    this.#decide(requestId, request)
  }

  isOurs(threadId: string): boolean {
    return this.#ancestryOf(threadId).kind === "ours"
  }

  /** Any frame may have shown a parent. */
  reconsider(): void {
    for (const [requestId, request] of this.#undecided) this.#decide(requestId, request)
  }

  withdraw(requestId: string): void {
    this.#undecided.get(requestId)?.cancelRetry()
    this.#undecided.delete(requestId)
  }

  withdrawAll(): void {
    for (const requestId of this.#undecided.keys()) this.withdraw(requestId)
  }

  #ancestryOf(threadId: string): Ancestry {
    const seen = new Set<string>()
    for (let id = threadId; id !== "" && !seen.has(id);) {
      seen.add(id)
      const rootId = this.#parts.rootIdOf(id)
      if (rootId !== undefined) return { kind: "ours", rootId }
      const next = originatorOf(this.#parts.asker, id)
      if (next === undefined) return { kind: "unknown", above: id }
      id = next
    }
    return { kind: "foreign" }
  }

  #decide(requestId: string, request: Undecided): void {
    const ancestry = this.#ancestryOf(request.threadId)
    if (ancestry.kind === "unknown") {
      if (!request.isReading) this.#read(requestId, request, ancestry.above)
    } else if (ancestry.kind === "ours") {
      this.withdraw(requestId)
      request.serve(ancestry.rootId)
    } else if (!this.#parts.isOpeningRoot()) this.withdraw(requestId)
  }

  /** No answer is safe while the owner is unknown, so the reading is repeated for as long as the request is open. */
  #read(requestId: string, request: Undecided, threadId: string): void {
    const { asker, clock, warn } = this.#parts
    const isOpen = (): boolean => this.#undecided.get(requestId) === request
    const goOn = (): void => {
      request.isReading = false
      if (isOpen()) this.#decide(requestId, request)
    }
    request.isReading = true
    learnParent(asker, threadId).then(goOn, (error) => {
      if (!isOpen()) return
      request.cancelRetry = clock.after(backoff(++request.failures, 100, 10_000), goOn)
      if (request.failures > 1) return
      const asking = JSON.stringify(request.threadId)
      warn("request_failed", `A request of ${asking} waits until it is known whose thread that is: ${messageOf(error)}`)
    })
  }
}
