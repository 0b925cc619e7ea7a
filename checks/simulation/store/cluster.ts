// Two hosts, their database and their providers, with the checks that watch them.

import type { ConnectionEnd } from "@agent-rollcall/core"
import type { Context } from "../context.ts"
import { PROVIDERS } from "../providers/index.ts"
import type { Provider } from "../providers/provider.ts"
import type { Agent } from "../truth.ts"
import { App } from "./app.ts"
import { checkBudget, checkTag } from "./checks/frames.ts"
import { LogCheck } from "./checks/log.ts"
import { StopCheck } from "./checks/stop.ts"
import { Subscriber } from "./checks/subscriber.ts"
import { Database, type Trouble } from "./database.ts"
import type { Job } from "./jobs.ts"
import type { Settings, StoreSchedule } from "./schedule.ts"
import { AppServer, Client } from "./socket.ts"

/** One follows each event. A sound schedule has a few thousand at most. */
const MOST_CHECKS = 100_000

export class Cluster {
  readonly context: Context
  readonly settings: Settings
  readonly provider: Provider
  readonly database: Database
  /** Every life of every host. */
  readonly apps: Array<App> = []
  /** Those that users talk to. A job may have one of its own. */
  readonly servers: ReadonlyArray<AppServer>
  readonly jobs: Array<Job> = []
  readonly subscribers = new Map<App, Subscriber>()
  readonly log: LogCheck
  readonly stops: StopCheck
  /** The paused hosts whose roots another has taken. One host runs a root at a time, so they wake only once fenced. */
  readonly #ousted = new Set<App>()
  #checks = 0

  constructor(context: Context, { provider, connections, settings }: StoreSchedule) {
    this.context = context
    this.settings = settings
    this.provider = PROVIDERS[provider]
    this.database = new Database(context)
    this.log = new LogCheck(this)
    this.stops = new StopCheck(this)
    this.servers = Array.from({ length: connections }, () => this.startServer())
  }

  get living(): Array<App> {
    return this.apps.filter(({ state }) => state !== "gone")
  }

  get allServers(): Array<AppServer> {
    return [...this.servers, ...this.jobs.flatMap(({ server }) => server ?? [])]
  }

  clientsOf(app: App): Array<Client> {
    return this.allServers.flatMap(({ client }) => (client?.app === app && !client.hasEnded ? client : []))
  }

  serverOf(agent: Agent): AppServer | undefined {
    return this.allServers.find(({ world }) => world.agents.includes(agent))
  }

  check(): void {
    if (++this.#checks > MOST_CHECKS) throw new Error("The hosts are busy without end.")
    this.log.catchUp()
    for (const subscriber of this.subscribers.values()) subscriber.checkDelivered()
  }

  startServer(): AppServer {
    const server = new AppServer(this.context, this.provider, (agent) => this.stops.onAsked(agent))
    server.drop()
    return server
  }

  boot(): App {
    const app = new App(this.context, `host${this.apps.length + 1}`, this.settings)
    const { trouble, isTroubled } = this.database
    if (isTroubled && trouble?.only === null) app.suffer(trouble.until)
    this.apps.push(app)
    app.process.run(async () => {
      if (await app.open(this.database)) this.subscribers.set(app, new Subscriber(this, app))
    })
    return app
  }

  afflict(trouble: Trouble): void {
    this.database.trouble = trouble
    for (const app of this.living) if ((trouble.only ?? app.process) === app.process) app.suffer(trouble.until)
    this.context.time.at(trouble.until, () => this.context.log?.("  the database is well again"))
  }

  pause(app: App, ms: number): void {
    const { time } = this.context
    const wake = (): void => {
      if (app.state === "gone") return
      if (this.#ousted.has(app) && this.log.hasLease(app)) return void time.at(time.now() + 50, wake)
      app.log("wakes")
      app.process.wake()
    }
    app.process.state = "paused"
    app.pausedAt = time.now()
    app.suffer(time.now() + ms)
    time.at(time.now() + ms, wake)
  }

  crash(app: App, withProviders: boolean): void {
    app.die()
    for (const client of this.clientsOf(app)) {
      client.cut()
      if (withProviders || !this.servers.includes(client.server)) this.#kill(client.server)
    }
  }

  close(app: App): void {
    app.process.run(() => {
      for (const client of this.clientsOf(app)) client.end("connection_lost")
      return app.close()
    })
  }

  /** Once the host's last words on these roots are stored, another may take them. */
  disconnect(client: Client, cause: ConnectionEnd): void {
    const { app, server } = client
    client.cut()
    if (cause === "process_exited") this.#kill(server)
    app.process.run(async () => {
      client.end(cause)
      await app.rollcall.flush().catch(() => {})
      if (server.client === client && app.state === "open") server.client = null
    })
  }

  /** Inside the host's process. */
  connect(app: App, server: AppServer): Client {
    return new Client(this.context, app, server, this.servers.includes(server), (client, frame, tag) => {
      checkTag(this, client, frame, tag)
      checkBudget(this, client)
    })
  }

  mayTake(app: App, server: AppServer): boolean {
    const isBusyThere = ({ root, hasEnded, app: owner }: Job): boolean =>
      owner !== app && owner.isAwake && !hasEnded && server.roots.includes(root)
    if (this.jobs.some(isBusyThere)) return false
    const { client } = server
    if (client === null) return true
    return client.app === app ? client.hasEnded : client.app.state === "gone" || client.app.process.state === "paused"
  }

  /** Opens every root of the server. `resume` also reads back what was missed. */
  take(app: App, server: AppServer, how: "resume" | "request"): void {
    const others = [server.client?.app, ...this.jobs.map((job) => (server.roots.includes(job.root) ? job.app : app))]
    for (const other of others) {
      if (other?.process.state !== "paused") continue
      this.#ousted.add(other)
      other.suffer(this.context.time.now() + this.settings.leaseMs)
      other.silentSince ??= this.context.time.now()
    }
    server.client?.cut()
    app.process.run(async () => {
      const client = this.connect(app, server)
      await client.unlessCut(client.join().then(() => this.#openRoots(client, how)))
    })
  }

  resumeAgain({ client }: AppServer): void {
    client?.opened.clear()
    client?.app.process.run(() => client.unlessCut(this.#openRoots(client, "resume")))
  }

  converse(client: Client): void {
    client.app.process.run(async () => {
      const start = async (): Promise<void> => {
        const root = client.server.world.find((await client.codex.start()).threadId)
        await client.app.rollcall.flush().catch(() => {})
        if (root !== undefined) client.opened.add(root)
      }
      await client.unlessCut(start())
    })
  }

  async #openRoots({ app, server, codex, opened }: Client, how: "resume" | "request"): Promise<void> {
    const open = async (root: Agent): Promise<void> => {
      if (how === "resume") await codex.resume(root.id)
      else await codex.request("thread/resume", { threadId: root.id, excludeTurns: true })
      await app.rollcall.flush().catch(() => {})
      opened.add(root)
    }
    await Promise.all(server.roots.map(open))
  }

  #kill(server: AppServer): void {
    server.kill()
    server.voice.reconnected?.(true)
  }
}
