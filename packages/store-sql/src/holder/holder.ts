// One run of the process that holds this host's SQLite files, started from whatever runs the app. It never keeps the
// host alive.

import { launchOfScript } from "@agent-rollcall/node/internal"
import * as Effect from "effect/Effect"
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads"
import type { Row } from "../drivers/driver.ts"
import { causeOf, StoreFailed } from "../errors.ts"
import { within } from "../timing.ts"
import { HOLDER, type HolderAnswer, RELAY, type Reply, type Request } from "./programs.ts"

const PONG_MS = 10_000
const STATEMENT_SECONDS = 120
const EXIT_MS = 1000

export class Holder {
  readonly #port: MessagePort
  /** Counts the replies, for the main thread to sleep on. */
  readonly #replies = new Int32Array(new SharedArrayBuffer(4))
  readonly #pings: Array<() => void> = []
  readonly #exited = Effect.unsafeMakeLatch()
  #answer: HolderAnswer | undefined
  #end: string | undefined

  constructor() {
    const { port1, port2 } = new MessageChannel()
    this.#port = port1.on("message", (reply) => this.#receive(reply))
    port1.unref()
    const onError = (error: unknown) => this.#receive({ type: "end", how: causeOf(error) })
    try {
      const workerData = { ...launchOfScript(HOLDER), port: port2, replies: this.#replies }
      const options = { eval: true, workerData, transferList: [port2], execArgv: [], env: {} }
      new Worker(RELAY, options).on("error", onError).unref()
    } catch (error) {
      onError(error)
    }
  }

  /** How it ended, once it has. */
  get end(): string | undefined {
    return this.#end
  }

  /** Waits, without blocking, until it answers or has ended. */
  readonly ping: Effect.Effect<void> = within(
    PONG_MS,
    Effect.async<void>((resume) => {
      if (this.#end !== undefined) return resume(Effect.void)
      this.#pings.push(() => resume(Effect.void))
      this.#port.postMessage({ type: "ping" })
    }),
    Effect.sync(() => this.#kill("it did not answer")),
  )

  /** SQLite needs no farewell, once every file is closed. */
  readonly stop: Effect.Effect<void> = Effect.suspend(() => {
    this.#kill("it was stopped")
    return within(EXIT_MS, this.#exited.await, Effect.void)
  })

  /** Does not wait. If the request fails, the next `ask` throws its fault. */
  tell(request: Request): void {
    this.#port.postMessage({ type: "request", ...request })
  }

  /** Blocks the thread, as a call to SQLite in this process would. */
  ask(request: Request): Array<Row> {
    this.#port.postMessage({ type: "request", ...request, isAwaited: true })
    // In slices, so that a spell in which the host was paused counts as one.
    for (let seconds = 0; this.#answer === undefined && this.#end === undefined;) {
      const count = Atomics.load(this.#replies, 0)
      const received = receiveMessageOnPort(this.#port)
      if (received !== undefined) this.#receive(received.message)
      else if (Atomics.wait(this.#replies, 0, count, 1000) === "timed-out" && ++seconds === STATEMENT_SECONDS) {
        this.#kill("it did not answer")
      }
    }
    const answer = this.#answer
    this.#answer = undefined
    if (answer === undefined) throw new StoreFailed("connection_lost", `the process that holds it ended (${this.#end})`)
    if (answer.type === "fault") throw Object.assign(new Error(answer.message), { code: answer.code })
    return answer.rows
  }

  #receive(reply: Reply): void {
    if (reply.type === "pong") {
      // Later, so that no other store's work starts in the middle of an `ask`.
      for (const resume of this.#pings.splice(0, 1)) queueMicrotask(resume)
    } else if (reply.type === "end") {
      this.#giveUp(reply.how)
      this.#port.close()
      queueMicrotask(() => this.#exited.unsafeOpen())
    } else if (this.#end === undefined) this.#answer = reply
  }

  #kill(how: string): void {
    this.#port.postMessage({ type: "kill" })
    this.#giveUp(how)
  }

  #giveUp(how: string): void {
    this.#end ??= how
    for (const resume of this.#pings.splice(0)) queueMicrotask(resume)
  }
}
