// Plays one schedule of the store, and then lets all come to rest.

import { isOpen } from "@agent-rollcall/core"
import type { Context } from "../context.ts"
import { takeStep } from "../steps.ts"
import { LIMITS, SPEED } from "./app.ts"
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

/** Until the troubles are over, and one host at least has a store that works. */
async function calmDown(cluster: Cluster, patience: number): Promise<void> {
  const { time } = cluster.context
  await within(cluster, patience, () => {
    const { living, database, stops } = cluster
    if (database.isTroubled) return ["the troubles end", ""]
    for (const app of living) if (app.state === "failed" && app.isAwake) cluster.close(app)
    if (!living.some(({ silentSince }) => silentSince === null)) cluster.boot()
    // A host that was fenced off learns of it when it next renews its lease.
    const unwell = cluster.living.find(
      (app) => !app.isSound || app.troubledUntil > time.now() || !cluster.log.hasLease(app),
    )
    if (unwell !== undefined) return ["a host opens, fails or closes in the end", `${unwell.name} is ${unwell.state}`]
    return stops.isStopping ? ["Stop ends by its deadline", ""] : undefined
  })
}

async function finish(cluster: Cluster): Promise<void> {
  const { context, log } = cluster
  const { leaseMs, retryMs } = cluster.settings
  const patience = 4 * (leaseMs + retryMs + LIMITS.stopAllMs)
  const expect = (ms: number, find: () => Lapse) => within(cluster, ms, find)
  const disagreement = (): Lapse => cluster.living.map((app) => cluster.subscribers.get(app)?.lapse()).find(Boolean)
  context.log?.("the troubles end")
  context.faults = []
  await calmDown(cluster, patience)
  await expect(4 * leaseMs, () => leftOpenByTheDead(cluster))
  await calmDown(cluster, patience)
  await expect(2 * leaseMs, disagreement)

  context.log?.("every root is resumed")
  await calmDown(cluster, patience)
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
    () => cluster.living[0] && ["a host opens, fails or closes in the end", cluster.living[0].name],
  )
  const open = [...log.records.values()].find(({ status }) => isOpen(status))
  if (open !== undefined) context.fail("nothing is open in the end", JSON.stringify(open))
  log.readAgain()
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
        takeStep(context, step, () => {
          const hired = cluster.jobs.flatMap(({ server }) =>
            server?.roots[0]?.runs[0] && server.line.isUp ? server : [],
          )
          const server = context.random.pick([...cluster.servers, ...hired])
          const { provider } = cluster
          return server && STORE_ACTS[step.kind]({ context, provider, cluster, server, world: server.world })
        })
        await pass(cluster, step.kind === "sleep" ? context.random.between(100, 900) : context.random.between(1, 25))
        if (context.failure !== null) return
      }
      await finish(cluster)
    })
  } finally {
    cluster.database.close()
  }
}
