// Plays one schedule of the store, and then lets all come to rest.

import { isOpen } from "@agent-rollcall/core"
import type { Context } from "../context.ts"
import { WORK } from "../schedule.ts"
import { takeStep } from "../steps.ts"
import { type App, LIMITS, SPEED } from "./app.ts"
import { checkFlush } from "./checks/flush.ts"
import { differenceFromTruth, leftOpenByTheDead } from "./checks/records.ts"
import { Cluster } from "./cluster.ts"
import { inVirtualTime } from "./process.ts"
import type { StoreSchedule } from "./schedule.ts"
import { STORE_ACTS } from "./steps.ts"

const LOOK_EVERY_MS = 25

/** What is wrong for now: the promise, and this case of it. */
export type Lapse = readonly [promise: string, detail: string] | undefined

async function pass(cluster: Cluster, ms: number): Promise<void> {
  await cluster.context.time.pass(
    ms,
    () => cluster.check(),
    () => false,
  )
  cluster.log.compareRecords()
}

/** Lets time pass until nothing is wrong. What is still wrong after `ms` is a broken promise. */
async function within(cluster: Cluster, ms: number, find: () => Lapse): Promise<void> {
  const { context } = cluster
  const deadline = context.time.now() + ms
  while (context.failure === null) {
    const lapse = find()
    if (lapse === undefined) return
    if (context.time.now() >= deadline) return context.fail(...lapse)
    await pass(cluster, LOOK_EVERY_MS)
  }
}

async function begin(cluster: Cluster): Promise<void> {
  const apps = [cluster.boot(), cluster.boot()]
  await pass(cluster, 20)
  for (const [index, server] of cluster.servers.entries()) if (apps[index]) cluster.take(apps[index], server, "resume")
  await pass(cluster, 5)
  for (const { client } of cluster.servers) if (client !== null) cluster.converse(client)
  await pass(cluster, 5)
}

/** Until the troubles are over, and every host that is left has a store that works. */
async function calmDown(cluster: Cluster, patience: number): Promise<void> {
  const { context, database, log, settings, stops } = cluster
  const flushes = new Map<App, "begun" | "done">()
  // One that was away for long may be fenced off a little after its return.
  const isBack = (app: App): boolean =>
    context.time.now() >= app.troubledUntil + (app.isExcused ? settings.leaseMs / 2 : 0)
  await within(cluster, patience, () => {
    if (database.isTroubled) return ["the troubles end", ""]
    if (!cluster.living.some(({ silentSince }) => silentSince === null)) cluster.boot()
    for (const app of cluster.living.filter(({ isAwake }) => isAwake)) {
      if (app.state === "failed") cluster.close(app)
      if (app.state === "failed" || flushes.has(app)) continue
      flushes.set(app, "begun")
      app.process.run(() => checkFlush(cluster, app).then(() => flushes.set(app, "done")))
    }
    const isWell = (app: App): boolean => app.isSound && flushes.get(app) === "done" && isBack(app) && log.hasLease(app)
    const unwell = cluster.living.find((app) => !isWell(app))
    if (unwell !== undefined) return ["a host opens, flushes, fails or closes in the end", unwell.name]
    return stops.isStopping ? ["Stop ends by its deadline", ""] : undefined
  })
}

async function finish(cluster: Cluster): Promise<void> {
  const { context, log } = cluster
  const { leaseMs, retryMs } = cluster.settings
  const patience = 4 * (leaseMs + retryMs + LIMITS.stopAllMs)
  const expect = (ms: number, find: () => Lapse) => within(cluster, ms, find)
  const disagreement = (): Lapse => cluster.living.map((app) => cluster.subscribers.get(app)?.lapse()).find(Boolean)
  log.compareRoots()
  context.log?.("the troubles end")
  context.faults = []
  await calmDown(cluster, patience)
  await expect(4 * leaseMs, () => leftOpenByTheDead(cluster))
  await expect(2 * leaseMs, disagreement)

  context.log?.("every root is resumed")
  for (const server of cluster.servers) {
    const app = cluster.living.find((one) => cluster.mayTake(one, server))
    if (app !== undefined) cluster.take(app, server, "resume")
    else cluster.resumeAgain(server)
  }
  await pass(cluster, LOOK_EVERY_MS)
  await expect(patience, () => differenceFromTruth(cluster) ?? disagreement())

  context.log?.("the hosts close")
  for (const app of cluster.living) cluster.close(app)
  await expect(
    patience,
    () => cluster.living[0] && ["a host opens, flushes, fails or closes in the end", cluster.living[0].name],
  )
  const open = [...log.records.values()].find(({ status }) => isOpen(status))
  if (open !== undefined) context.fail("nothing is open in the end", JSON.stringify(open))
  log.readAgain()
  log.compareRoots()
  log.checkAtRest()
}

export async function playStore(schedule: StoreSchedule, context: Context): Promise<void> {
  context.speed = SPEED
  context.count("schedules")
  context.log?.(JSON.stringify(schedule.settings))
  const cluster = new Cluster(context, schedule)
  try {
    await cluster.log.open()
    await inVirtualTime(context, async () => {
      await begin(cluster)
      for (const step of schedule.steps) {
        const wasTaken = takeStep(context, step, () => {
          const hired = cluster.jobs.flatMap(({ server }) =>
            server?.roots[0]?.runs[0] && server.line.isUp ? server : [],
          )
          const server = context.random.pick([...cluster.servers, ...(step.kind in WORK ? [...hired, ...hired] : [])])
          const { provider } = cluster
          return server && STORE_ACTS[step.kind]({ context, provider, cluster, server, world: server.world })
        })
        if (!wasTaken) continue
        await pass(cluster, step.kind === "sleep" ? context.random.between(100, 900) : context.random.between(1, 25))
        if (context.failure !== null) return
      }
      await finish(cluster)
    })
  } finally {
    cluster.database.close()
  }
}
