// What Stop promises with a store: on the host that runs the tree, and from the other.

import { isOpen, type StopOptions, StopRefused, type StopResult, UnknownId } from "@agent-rollcall/core"
import { type Agent, idOf } from "../../truth.ts"
import { type App, LIMITS } from "../app.ts"
import type { Cluster } from "../cluster.ts"
import type { Job } from "../jobs.ts"
import { type AppServer, type Client, isAtWorkIn, isRegisteredIn } from "../socket.ts"

/** What a store may add to `stopAllMs`: for a root that no other host has run, and for one that others must be asked about. */
const STORE_MS = { alone: 500, shared: LIMITS.stopOneMs + 2000 }

interface Stopping {
  readonly app: App
  readonly target: Agent
  readonly options: StopOptions
  readonly since: number
  /** The client that runs the tree, and how often its socket had dropped. */
  readonly client: Client | null
  readonly drops: number
  /** Those that it must stop or doubt, each with the run that it is in. */
  readonly due: ReadonlyMap<Agent, number>
  readonly dueJobs: ReadonlyArray<Job>
  /** Those whose end reached the host's machine in time, each with the run that ended. */
  readonly heard: Map<Agent, number>
  isOver: boolean
}

export class StopCheck {
  readonly #cluster: Cluster
  readonly #stops: Array<Stopping> = []
  readonly #askedAt = new Map<Agent, number>()

  constructor(cluster: Cluster) {
    this.#cluster = cluster
  }

  get isStopping(): boolean {
    return this.#stops.some(({ isOver, app }) => !isOver && app.state !== "gone")
  }

  /** Stops of one tree do not overlap here. A user can name a child only once it is shown somewhere. */
  mayStop(server: AppServer, agent: Agent): boolean {
    const { servers, log } = this.#cluster
    if (this.#stops.some(({ isOver, target }) => !isOver && target.root === agent.root)) return false
    return servers.includes(server) && (agent.parent === null || log.records.has(agent.id))
  }

  /** A Stop that is still under way has asked for the next one too. */
  wasAsked(agent: Agent, since: number): boolean {
    return (this.#askedAt.get(agent) ?? 0) >= since - LIMITS.stopAllMs
  }

  /** Inside the process of `app`. */
  async begin(app: App, target: Agent, options: StopOptions): Promise<void> {
    const { context, database } = this.#cluster
    const stopping = this.#describe(app, target, options)
    const { client, since } = stopping
    const isHere = client?.app === app
    this.#stops.push(stopping)
    context.count(`stop: ${isHere ? "here" : "elsewhere"}${database.isTroubled ? ", during a trouble" : ""}`)
    if (isHere) {
      if (client.isPaused) context.count("stop: here, while the client is paused")
      if (!client.opened.has(target.root)) context.count("stop: here, while the root opens")
      this.#expectAsks(stopping, client)
      context.time.at(since + LIMITS.stopOneMs - 1, () => this.#noteEnds(stopping, client))
    }
    const allowance = isHere && client.started.has(target.root) ? STORE_MS.alone : STORE_MS.shared
    context.time.at(since + LIMITS.stopAllMs + allowance + 1, () => {
      if (stopping.isOver || app.state === "gone" || app.pausedAt >= since) return
      context.fail("Stop ends by its deadline", target.name)
    })
    const result = await app.rollcall.stop(target.id, options).catch((error) => {
      if (error instanceof UnknownId || error instanceof StopRefused) return error
      throw error
    })
    stopping.isOver = true
    app.log(`has stopped ${target.name}: ${result instanceof Error ? result : JSON.stringify(result)}`)
    if (!this.#isStillRunBy(stopping)) return
    if (!(result instanceof Error)) return this.#checkResult(stopping, result)
    const isOwed = stopping.due.size > 0 && (isHere || this.#wasUndisturbed(stopping))
    if (isOwed) context.fail("Stop is not refused", result.message)
  }

  onAsked(agent: Agent): void {
    const { context, jobs } = this.#cluster
    this.#askedAt.set(agent, context.time.now())
    if (jobs.some(({ server }) => server?.roots.includes(agent.root))) return
    const covers = ({ target, options: { turnId } }: Stopping): boolean =>
      agent.isUnder(target) && (turnId === undefined || agent.runs.some(({ rootTurn }) => idOf(rootTurn) === turnId))
    if (!this.#stops.some(covers)) context.fail("Stop spares other trees and turns", agent.name)
  }

  #describe(app: App, target: Agent, options: StopOptions): Stopping {
    const { context, log, jobs, subscribers } = this.#cluster
    const latest = this.#cluster.serverOf(target)?.client
    const client = latest?.isReady && latest.declared.has(target.root) && latest.app.isAwake ? latest : null
    const isStoredOpen = (id = ""): boolean => isOpen(log.records.get(id)?.status ?? "unknown")
    const isHere = client?.app === app
    const wasForgotten = subscribers.get(app)?.forgotten.has(target.root.id)
    const isListed = !wasForgotten && (target.parent === null || app.rollcall.get(target.id) !== undefined)
    const isDue = (agent: Agent): boolean => {
      if (client === null || options.scope === "turn" || !agent.isUnder(target)) return false
      if (options.turnId !== undefined && agent.isWorking && idOf(agent.run.rootTurn) !== options.turnId) return false
      if (!isAtWorkIn(client.arrived, agent)) return false
      // Another host knows only what is stored.
      if (!isHere) return isStoredOpen(agent.id) && log.authors.get(agent.id) === client.app
      if (isOpen(app.rollcall.get(agent.id)?.status ?? "unknown")) return true
      return isListed && isRegisteredIn(client.arrived, agent)
    }
    const due = new Map(client?.server.world.agents.filter(isDue).map((agent) => [agent, agent.runs.length]))
    const reachesJobs = options.includeAppOwned && options.scope === undefined && options.turnId === undefined
    const dueJobs = jobs.filter(
      (job) =>
        reachesJobs &&
        job.root === target &&
        job.isWorking &&
        job.app === client?.app &&
        (isHere || (isStoredOpen(job.id) && log.records.get(job.id ?? "")?.name === job.name)),
    )
    const since = context.time.now()
    return {
      app,
      target,
      options,
      since,
      client,
      drops: client?.drops ?? 0,
      due,
      dueJobs,
      heard: new Map(),
      isOver: false,
    }
  }

  #isStillRunBy({ client, drops }: Stopping): boolean {
    return client !== null && client.isUp && client.drops === drops
  }

  #wasUndisturbed({ app, client, since }: Stopping): boolean {
    const { leaseMs } = this.#cluster.settings
    return [app, client?.app].every((one) => one?.state === "open" && one.troubledUntil + leaseMs < since)
  }

  /** At once means in the same millisecond, for all that the frames read so far have shown. */
  #expectAsks(stopping: Stopping, { read, app }: Client): void {
    const shown = [...stopping.due.keys()].filter((agent) => isAtWorkIn(read, agent) && isRegisteredIn(read, agent))
    app.process.after(1, () => {
      const unasked = shown.find((agent) => agent.isWorking && !this.wasAsked(agent, stopping.since))
      if (unasked === undefined || !this.#isStillRunBy(stopping)) return
      this.#cluster.context.fail("Stop reaches the provider at once", unasked.name)
    })
  }

  #noteEnds({ heard, due }: Stopping, { arrived }: Client): void {
    for (const [agent, run] of due) if (arrived.of(agent).reported.has(run)) heard.set(agent, run)
  }

  #checkResult(stopping: Stopping, { confirmed, unconfirmed }: StopResult): void {
    const { context, jobs } = this.#cluster
    const { app, target, since, client } = stopping
    const isHere = client?.app === app
    const isDoubted = (id?: string): boolean => unconfirmed.some((doubt) => doubt.id === id)
    const mustReach = (isHere && app.pausedAt < since) || this.#wasUndisturbed(stopping)
    const reach = isHere ? "Stop reaches all that is at work" : "a Stop from the other host reaches all that is at work"
    for (const [agent, run] of stopping.due) {
      const isAtWork = agent.runs[run - 1]?.end === null
      context.count(`stop: child ${confirmed.includes(agent.id) ? "confirmed" : "unconfirmed"}`)
      if (isAtWork && confirmed.includes(agent.id)) context.fail("Stop confirms only what has ended", agent.name)
      if (isAtWork && !isDoubted(agent.id) && !isDoubted(target.id))
        context.fail("Stop doubts what works on", agent.name)
      if (isAtWork && mustReach && !this.wasAsked(agent, since)) context.fail(reach, agent.name)
      const wasHeard = stopping.heard.get(agent) === agent.runs.length && agent !== target && mustReach
      if (wasHeard && isDoubted(agent.id)) context.fail("Stop hears the ends that arrive in time", agent.name)
    }
    for (const job of stopping.dueJobs) {
      context.count(`stop: job ${isHere ? "here" : "elsewhere"}`)
      if (job.isWorking && (mustReach || !(isDoubted(job.id) || isDoubted(target.id)))) {
        context.fail("Stop carries every option", `${job.name} works on.`)
      }
    }
    const wasWanted = this.#stops.some((other) => other.target.root === target.root && other.options.includeAppOwned)
    const victim = jobs.find(({ id, root }) => root === target.root && id !== undefined && confirmed.includes(id))
    if (victim !== undefined && !wasWanted) context.fail("Stop spares the app's children unless asked", victim.name)
  }
}
