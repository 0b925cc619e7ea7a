// The children that an app starts itself, and the truth about them.

import { type Child, SpawnRefused, threadRunner, type WorkContext } from "@agent-rollcall/delegation"
import type { Context } from "../context.ts"
import type { Agent } from "../truth.ts"
import type { App } from "./app.ts"
import type { AppServer, Client } from "./socket.ts"

export class Job {
  readonly app: App
  readonly root: Agent
  /** Unlike its id, it is no other job's. */
  readonly name: string
  /** Input tokens, for one that does its own work. */
  spent = 0
  /** For one that a provider does: its budget of tokens, and the provider once that was started. */
  budget: number | undefined
  server: AppServer | undefined
  hasEnded = false
  isOverBudget = false
  abortedAt = Infinity
  finish: (() => void) | undefined
  #work: WorkContext | undefined
  #child: Child<string> | undefined

  constructor(context: Context, app: App, root: Agent) {
    this.app = app
    this.root = root
    this.name = `job${context.serial()}`
  }

  /** The store gives it another if its own is taken. */
  get id(): string | undefined {
    return this.#child?.id
  }

  get isWorking(): boolean {
    return this.#work?.signal.aborted === false && !this.hasEnded && this.app.state !== "gone"
  }

  /** It spends a little as it starts, and again as it finishes. */
  startOwnWork(id: string): void {
    this.#spawn(id, (work) => {
      const spend = (): void => {
        this.spent += 100
        work.commit({ inputTokens: 100, outputTokens: 0 })
      }
      spend()
      return new Promise((resolve, reject) => {
        work.signal.addEventListener("abort", () => reject(work.signal.reason))
        this.finish = () => {
          if (!this.isWorking) return
          spend()
          resolve(`The result of ${this.name}.`)
        }
      })
    })
  }

  startOnProvider(budget: number, connect: () => Client): void {
    this.budget = budget
    this.#spawn(this.name, async (work) => {
      const client = connect()
      this.server = client.server
      const runner = threadRunner({ open: () => client.join().then(() => client.codex), reportsUsd: false })
      try {
        return await runner.run("Go on.", work)
      } finally {
        void runner.close().finally(() => client.server.kill())
      }
    })
  }

  #spawn(id: string, run: (work: WorkContext) => Promise<string>): void {
    const { app, name } = this
    const work = (given: WorkContext): Promise<string> => {
      this.#work = given
      given.signal.addEventListener("abort", () => (this.abortedAt = app.rollcall.clock.now()))
      return run(given).finally(() => (this.hasEnded = true))
    }
    try {
      const child = app.delegation.spawn({ parentId: this.root.id, id, name, work, budget: { tokens: this.budget } })
      this.#child = child
      void child.ended.then(() => (this.hasEnded = true))
    } catch (error) {
      if (!(error instanceof SpawnRefused)) throw error
      this.hasEnded = true
      app.log(`is refused ${name}: ${error.message}`)
    }
  }
}
