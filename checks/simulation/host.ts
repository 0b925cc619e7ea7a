// The app that embeds Rollcall, with the checks that watch it.

import {
  type ConnectionEnd,
  createRollcall,
  type Diagnostic,
  type EndCause,
  isOpen,
  type Rollcall,
} from "@agent-rollcall/core"
import { EventCheck } from "./checks/events.ts"
import { checkAbandoned, checkCutOff, checkRecords } from "./checks/records.ts"
import { StopCheck } from "./checks/stop.ts"
import type { Context } from "./context.ts"
import type { Provider } from "./providers/provider.ts"
import type { Schedule } from "./schedule.ts"
import { Server } from "./server.ts"
import type { Agent } from "./truth.ts"

export class Host {
  /** In the order in which they were attached, which is how a restored Rollcall pairs them with its saved ones. */
  readonly servers: Array<Server>
  rollcall: Rollcall
  stops: StopCheck
  readonly #context: Context
  readonly #events: EventCheck

  constructor(context: Context, provider: Provider, { connections, roots }: Schedule) {
    this.#context = context
    this.#events = new EventCheck(context)
    ;[this.rollcall, this.stops] = this.#boot()
    const onStopAsked = (agent: Agent): void => this.stops.onAsked(agent)
    this.servers = Array.from({ length: connections }, () => new Server(context, provider, roots, onStopAsked))
    for (const server of this.servers) server.attach(this.rollcall)
  }

  get agents(): ReadonlyArray<Agent> {
    return this.servers.reduce<ReadonlyArray<Agent>>((all, { world }) => all.concat(world.agents), [])
  }

  check(isFinal = false): void {
    this.#events.compareWith(this.rollcall.list())
    this.stops.checkDeadlines()
    checkRecords(this.#context, this.agents, this.rollcall, isFinal)
  }

  end(server: Server, cause: ConnectionEnd): void {
    if (server.connection !== null) this.#cuttingOff(server.world.agents, cause, () => server.end(cause))
  }

  reconnect(server: Server, isNewProcess: boolean, catchesUp: boolean): void {
    if (server.connection === null) {
      this.servers.push(...this.servers.splice(this.servers.indexOf(server), 1))
      server.attach(this.rollcall)
    }
    server.line.isUp = true
    server.voice.reconnected?.(isNewProcess)
    if (catchesUp) server.catchUp()
  }

  /** The host dies and comes back with its snapshot. Its connections are gone, and were never ended. */
  restart(): void {
    const saved = JSON.stringify(this.rollcall.snapshot())
    this.#context.time.cancelTimers()
    for (const server of this.servers) server.connection = null
    ;[this.rollcall, this.stops] = this.#boot()
    this.rollcall.restore(JSON.parse(saved))
    this.#events.compareWith(this.rollcall.list(), true)
  }

  recover(): void {
    const open = this.rollcall.list().filter(({ status }) => isOpen(status))
    this.#cuttingOff(this.agents, "host_restarted", () => {
      const recovered = this.rollcall.recover().map(({ id }) => id)
      if (recovered.length !== open.length || !open.every(({ id }) => recovered.includes(id))) {
        this.#context.fail("recover returns those that were open", recovered.join())
      }
    })
  }

  /** Nothing more is under way. */
  finish(): void {
    const context = this.#context
    if (this.stops.isStopping) context.fail("Stop resolves by its deadline", "It has no timer left.")
    for (const server of this.servers)
      this.end(server, context.random.chance(0.5) ? "process_exited" : "connection_lost")
    this.check()
    for (const { id, name, parent } of this.agents) {
      if (parent === null && !this.rollcall.isSettled(id)) context.fail("every tree has settled after the end", name)
    }
  }

  #cuttingOff(agents: ReadonlyArray<Agent>, cause: EndCause, act: () => void): void {
    const before = this.rollcall.list()
    act()
    checkCutOff(this.#context, agents, cause, [before, this.rollcall.list()])
    for (const agent of agents) this.#context.knowledge.cutOff(agent, cause)
  }

  #boot(): [Rollcall, StopCheck] {
    const rollcall = createRollcall({ clock: this.#context.time.clock })
    rollcall.onDiagnostic((diagnostic) => rollcall === this.rollcall && this.#onDiagnostic(diagnostic))
    rollcall.subscribe((event) => {
      if (rollcall !== this.rollcall) return
      this.#events.onEvent(event)
      const agent = event.type === "ended" ? this.agents.find(({ id }) => id === event.subagent.id) : undefined
      if (agent === undefined) return
      this.#context.knowledge.of(agent).wasInferred ||= event.subagent.inferred
      checkAbandoned(this.#context, agent, event)
      this.stops.onEnded(agent, event.subagent)
    })
    return [rollcall, new StopCheck(this.#context, rollcall)]
  }

  #onDiagnostic({ code, message }: Diagnostic): void {
    const { knowledge } = this.#context
    this.#context.count(`diagnostics: ${code}`)
    const isHidden = (agent: Agent): boolean =>
      agent.depth > 1 && knowledge.of(agent).parent !== null && this.rollcall.get(agent.id) === undefined
    if (code === "never_visible" && this.agents.some(isHidden)) return
    const isOnlyCalled = (agent: Agent): boolean => {
      const { spawnCall, isTiedToSpawnCall } = knowledge.of(agent)
      return spawnCall !== undefined && message.includes(`"${spawnCall}"`) && !isTiedToSpawnCall
    }
    if (code === "unlisted_child" && this.agents.some(isOnlyCalled)) return
    if (code === "request_failed" && this.servers.some(({ hasFailedRequest }) => hasFailedRequest)) return
    this.#context.fail("no diagnostic without a reason", `${code}: ${message}`)
  }
}
