// A provider whose frames the app pushes into a connection.

import { type Connection, ConnectionClosed, type ConnectionEnd, type Rollcall } from "@agent-rollcall/core"
import { Backend } from "./backend.ts"
import type { Context } from "./context.ts"
import type { Frame } from "./frame.ts"
import type { Params, Provider } from "./providers/provider.ts"
import type { Agent } from "./truth.ts"

export class Server extends Backend {
  connection: Connection | null = null
  readonly #provider: Provider

  constructor(context: Context, provider: Provider, roots: number, onStopAsked: (agent: Agent) => void) {
    super(context, provider, onStopAsked)
    this.#provider = provider
    for (let left = Math.min(roots, provider.rootsPerConnection); left > 0; left--) this.world.add(null)
  }

  attach(rollcall: Rollcall): void {
    const connection: Connection = rollcall.attach(this.#provider.adapter, {
      request: (method, params) => (this.connection === connection ? this.#request(method, params) : this.#closed()),
    })
    this.connection = connection
    this.line.isUp = true
    for (const root of this.roots) {
      for (const frame of this.voice.greet(root)) this.deliver(frame, true)
    }
  }

  end(cause: ConnectionEnd): void {
    this.drop()
    this.connection?.end(cause)
    this.connection = null
    this.context.time.hasPromises = true
  }

  catchUp(): void {
    const { knowledge, time } = this.context
    const read = this.#provider.history && knowledge.beginReading(this.world.agents, this.#provider.history)
    const epoch = this.epoch
    time.hasPromises = true
    const only = this.roots.map(({ id }) => id)
    this.connection?.catchUp({ only }).then(
      () => {
        if (epoch !== this.epoch) return
        this.context.log?.("  caught up")
        this.context.count("upsets: caught up")
        read?.()
      },
      (error) => epoch === this.epoch && this.context.fail("catchUp succeeds on a sound connection", String(error)),
    )
  }

  protected deliver(frame: Frame, asText: boolean): void {
    const { value, isOutbound } = frame
    this.context.log?.(`    ${isOutbound ? "->" : "<-"} ${JSON.stringify(value)}`)
    this.context.count(asText ? "frames: delivered as text" : "frames: delivered parsed")
    this.context.knowledge.learn(frame)
    this.connection?.[isOutbound ? "sent" : "push"](asText ? JSON.stringify(value) : value)
  }

  #closed(): Promise<never> {
    this.hasFailedRequest = true
    this.context.time.hasPromises = true
    return Promise.reject(new ConnectionClosed("The line is down."))
  }

  #request(method: string, params: Params): Promise<unknown> {
    const { context } = this
    const request = { id: context.serial(), method, params }
    return new Promise((resolve, reject) => {
      const answered = (response: Frame, result: unknown): void => {
        context.time.hasPromises = true
        if (this.#provider.pushesResponses) {
          this.connection?.sent(request)
          this.deliver(response, false)
        } else {
          context.log?.(`    <- ${JSON.stringify(result)}`)
          context.knowledge.learn(response)
        }
        resolve(result)
      }
      const refused = (): void => reject(new Error("Refused."))
      this.serve(request, { answered, refused, perished: () => resolve(this.#closed()) })
    })
  }
}
