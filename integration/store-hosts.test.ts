import { isOpen } from "@agent-rollcall/core"
import { openReader } from "@agent-rollcall/store-sql"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { postgres, postgresUrl } from "../packages/store-sql/test/databases.ts"
import { audit } from "./store/audit.ts"
import { useHosts } from "./store/hosts.ts"

const LEASE_MS = 3000
const PATIENCE = { timeout: 30_000, interval: 100 }
const startHost = useHosts()

const idsOf = (host) => new Set(host.all("event").map(({ subagent }) => subagent.id))

// On SQLite, sqlite-holder.test.ts pauses a host.
describe.skipIf(postgresUrl === undefined)("Postgres", () => {
  test("of three hosts, one is killed and one is paused past its lease", async () => {
    const database = postgres.fresh()
    const hosts = [1, 2, 3].map((seed) => startHost({ ...database, seed, leaseMs: LEASE_MS, restMs: 100 }))
    const [healthy, killed, paused] = hosts
    const [ofHealthy, ofKilled, ofPaused] = await Promise.all(hosts.map((host) => host.said("stoppable")))

    const reader = await openReader(database)
    const following = new AbortController()
    const followed = []
    const follower = (async () => {
      for await (const event of reader.follow({ signal: following.signal })) followed.push(event)
    })().catch((error) => expect(error.name).toBe("AbortError"))
    onTestFinished(async () => {
      following.abort()
      await follower
      await reader.close()
    })
    await Promise.all(hosts.map((host) => host.said("event", 100)))

    paused.send({ stop: ofHealthy })
    expect(await paused.said("stopped")).toEqual({ confirmed: [ofHealthy], unconfirmed: [] })
    expect(await healthy.said("interrupted")).toBe(ofHealthy)
    await expect.poll(() => reader.get(ofHealthy), PATIENCE).toMatchObject({ status: "interrupted", inferred: false })

    await killed.kill()
    paused.signal("SIGSTOP")
    for (const id of [ofKilled, ofPaused]) {
      await vi.waitUntil(async () => (await reader.get(id)).status === "cancelled", PATIENCE)
    }

    paused.signal("SIGCONT")
    await vi.waitUntil(() => paused.all("error").includes("LeaseLost"), PATIENCE)
    paused.send({ flush: true })
    expect(await paused.said("flushed")).toBe("LeaseLost")
    await healthy.said("event", healthy.all("event").length + 50)
    expect(healthy.all("error")).toEqual([])

    await paused.kill()
    await healthy.kill()
    const delivered = hosts.flatMap((host) => host.all("event"))
    const { log, subagents } = await audit(database, delivered)
    await vi.waitUntil(() => followed.length >= log.length, PATIENCE)
    expect(followed).toEqual(log)

    const [healthyIds, killedIds, pausedIds] = hosts.map(idsOf)
    const statusesOf = (ids) => subagents.filter(({ id }) => ids.has(id)).map(({ status }) => status)
    expect(statusesOf(healthyIds)).toContain("running")
    expect(statusesOf(healthyIds)).not.toContain("cancelled")
    for (const ids of [killedIds, pausedIds]) expect(statusesOf(ids).filter(isOpen)).toEqual([])
    // Nothing that the paused host had in hand was stored after it was fenced off.
    const ofPausedRoots = log.filter(({ subagent }) => pausedIds.has(subagent.id)).map(({ subagent }) => subagent.cause)
    expect(new Set(ofPausedRoots.slice(ofPausedRoots.indexOf("host_restarted")))).toEqual(new Set(["host_restarted"]))
  })
})
