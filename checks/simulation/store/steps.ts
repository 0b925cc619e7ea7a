// What each kind of step does to the hosts and their database. The providers work as they do with no store.

import { type Act, isFreeChild, withOne, WORK_ACTS, type WorkScene } from "../steps.ts"
import { type Agent, idOf } from "../truth.ts"
import type { App } from "./app.ts"
import { checkFlush } from "./checks/flush.ts"
import type { Cluster } from "./cluster.ts"
import { TROUBLES } from "./database.ts"
import { Job } from "./jobs.ts"
import type { StoreKind } from "./schedule.ts"
import type { AppServer, Client } from "./socket.ts"

const MOST_ROOTS = 3
const MOST_JOBS = 5
/** Few, so that an id is often used again. */
const JOB_IDS = ["draft", "review", "summary"]

export interface Scene extends WorkScene {
  readonly cluster: Cluster
  readonly server: AppServer
}

const withApp =
  (canAct: (app: App, scene: Scene) => boolean, act: (app: App, scene: Scene) => string | void): Act<Scene> =>
  (scene) => {
    const app = scene.context.random.pick(scene.cluster.living.filter((one) => canAct(one, scene)))
    return app && `${app.name} ${act(app, scene) ?? ""}`
  }

const withClient =
  (act: (client: Client, scene: Scene) => string | undefined): Act<Scene> =>
  (scene) => {
    const { client } = scene.server
    if (!client?.isUp || !client.app.isAwake || !scene.cluster.servers.includes(scene.server)) return undefined
    const said = act(client, scene)
    return said === undefined ? undefined : `${client.app.name} ${said}`
  }

const withRoot = (act: (client: Client, root: Agent, scene: Scene) => string | undefined): Act<Scene> =>
  withClient((client, scene) => {
    const root = scene.context.random.pick([...client.declared])
    const said = root && act(client, root, scene)
    return said === undefined ? undefined : `${root?.name} ${said}`
  })

function addJob({ app }: Client, root: Agent, { context, cluster }: Scene, start: (job: Job) => void) {
  if (cluster.jobs.length >= MOST_JOBS) return undefined
  const job = new Job(context, app, root)
  cluster.jobs.push(job)
  app.process.run(() => start(job))
  return job.name
}

/** Most are shorter than what a host must bear, and many only just. */
function spell({ context: { random }, cluster: { settings } }: Scene): number {
  const bearable = Math.min(settings.leaseMs, settings.retryMs) - 11
  if (random.chance(0.2)) return random.between(bearable, 2 * settings.leaseMs)
  return random.between(random.chance(0.5) ? 20 : bearable - 100, bearable)
}

function stop(agent: Agent, scene: Scene): string {
  const { context, cluster } = scene
  const { random } = context
  const hasJob = cluster.jobs.some(({ root, isWorking }) => root === agent.root && isWorking)
  const target = random.chance(hasJob ? 0.9 : 0.4) ? agent.root : agent
  const kind = target.parent === null && target.runs.length > 0 ? random.weighted({ all: 6, id: 2, latest: 1 }) : "all"
  const turn = kind === "id" ? random.pick(target.runs) : undefined
  const options = {
    includeAppOwned: random.chance(0.7),
    ...(kind === "latest" && ({ scope: "turn" } as const)),
    ...(turn && { turnId: idOf(turn.serial) }),
  }
  const app = random.pick(cluster.living.filter(({ isAwake }) => isAwake))
  app?.process.run(() => cluster.stops.begin(app, target, options))
  return `(${target.name}) from ${app?.name} ${JSON.stringify(options)}`
}

export const STORE_ACTS: Record<StoreKind, Act<Scene>> = {
  ...WORK_ACTS,
  flood: withOne(isFreeChild, (agent, { world, context }) => {
    for (let calls = context.random.between(15, 45); calls > 0; calls--) world.useTool(agent)
  }),
  windDown: withOne(
    (agent) => agent.parent === null,
    (root, { world }) => {
      for (const agent of world.agents.toReversed()) {
        if (agent.isUnder(root) && agent.isWorking) world.end(agent, agent.run.isAsking ? "interrupted" : "completed")
      }
    },
  ),

  converse: withClient((client, { cluster, server }) => {
    if (server.roots.length >= MOST_ROOTS) return undefined
    cluster.converse(client)
    return ""
  }),
  job: withRoot((client, root, scene) => {
    const id = scene.context.random.pick(JOB_IDS) ?? ""
    const name = addJob(client, root, scene, (job) => job.startOwnWork(id))
    return name && `${name} as ${id}`
  }),
  hire: withRoot((client, root, scene) => {
    const { cluster, context } = scene
    const budget = context.random.between(1000, 5000)
    const connect = () => cluster.connect(client.app, cluster.startServer())
    const name = addJob(client, root, scene, (job) => job.startOnProvider(budget, connect))
    return name && `${name} with ${budget} tokens`
  }),
  endJob({ context, cluster }) {
    const job = context.random.pick(cluster.jobs.filter(({ isWorking, finish }) => isWorking && finish))
    job?.app.process.run(() => job.finish?.())
    return job?.name
  },
  stop: withOne((agent, { cluster, server }) => cluster.stops.mayStop(server, agent), stop),
  flush: withApp(
    (app) => app.isAwake,
    (app, { cluster }) => app.process.run(() => checkFlush(cluster, app)),
  ),
  forget: withRoot((client, root, { cluster }) => {
    const { app } = client
    if (!client.opened.has(root) || !app.rollcall.isSettled(root.id)) return undefined
    app.process.run(() => app.rollcall.forget(root.id) && cluster.subscribers.get(app)?.forgotten.add(root.id))
    return ""
  }),
  prune: withApp(
    (app) => app.isSound,
    (app, { cluster }) => app.process.run(() => cluster.log.prune(app)),
  ),

  trouble(scene) {
    const { context, cluster } = scene
    if (cluster.database.isTroubled) return undefined
    const kind = context.random.weighted(TROUBLES)
    const isLocal = kind !== "locked" && kind !== "full" && context.random.chance(0.5)
    const only = (isLocal ? context.random.pick(cluster.living)?.process : null) ?? null
    const ms = spell(scene)
    cluster.afflict({ kind, only, until: context.time.now() + ms })
    context.count(`troubles: ${kind}${only ? ", for one host" : ""}`)
    return `${kind} for ${only?.name ?? "all"}, ${ms} ms`
  },
  pause: withApp(
    (app) => app.isAwake,
    (app, scene) => {
      const ms = spell(scene)
      scene.cluster.pause(app, ms)
      return `${ms} ms`
    },
  ),
  crash: withApp(
    () => true,
    (app, { cluster, context }) => {
      const withProviders = context.random.chance(0.5)
      cluster.crash(app, withProviders)
      return withProviders ? "with its providers" : ""
    },
  ),
  close: withApp(
    (app) => app.isAwake,
    (app, { cluster }) => cluster.close(app),
  ),
  restart({ cluster }) {
    const failed = cluster.living.find(({ state, isAwake }) => state === "failed" && isAwake)
    if (failed !== undefined) cluster.close(failed)
    return failed !== undefined || cluster.living.length < 2 ? cluster.boot().name : undefined
  },
  takeUp: withApp(
    (app, { cluster, server }) => app.isSound && cluster.servers.includes(server) && cluster.mayTake(app, server),
    (app, { cluster, context, server }) => {
      const how = context.random.chance(0.6) ? "resume" : "request"
      const former = server.client?.app ?? app
      if (former !== app)
        context.count(`takeovers: ${cluster.log.hasLease(former) ? "before" : "after"} the lease's end`)
      cluster.take(app, server, how)
      return `${server.roots.map(({ name }) => name).join()} by ${how}`
    },
  ),
  leave: withClient((client, { cluster }) => (cluster.disconnect(client, "connection_lost"), "")),
  exit: withClient((client, { cluster }) => (cluster.disconnect(client, "process_exited"), "")),
  drop: withClient((client, { context }) => {
    const ms = context.random.between(5, 200)
    client.cut()
    client.app.process.run(() => client.rejoin(ms))
    return `for ${ms} ms`
  }),
}
