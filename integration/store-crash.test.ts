// ROLLCALL_KILLS sets the number of kills for each database.

import { createHash } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { isOpen } from "@agent-rollcall/core"
import { openRollcall } from "@agent-rollcall/store-sql"
import { describe, expect, onTestFinished, test } from "vitest"
import { databases } from "../packages/store-sql/test/databases.ts"
import { call, report, root, say, shell, spawn, turn } from "../packages/store-sql/test/provider.ts"
import { audit } from "./store/audit.ts"
import { useHosts } from "./store/hosts.ts"
import { isLong } from "../checks/long.ts"

const seeds = Array.from({ length: Number(process.env.ROLLCALL_KILLS ?? (isLong ? 12 : 2)) }, (_, index) => index + 1)
const startHost = useHosts()

/** From 0 to 1. */
const draw = (seed, purpose) => createHash("sha256").update(`${seed} ${purpose}`).digest().readUInt32BE() / 2 ** 32

async function killWriter(database, seed, events) {
  const writer = startHost({ ...database, seed })
  await writer.said("event", events)
  // Events are delivered between commits, so this moves the kill into one.
  await sleep(draw(seed, "delay") * 20)
  await writer.kill()
  expect(writer.all("error")).toEqual([])
  return audit(database, writer.all("event"))
}

/** Recovery must close the open children once each, and change nothing else. */
async function expectRecovery(database, before) {
  await (await openRollcall(database)).close()
  const { log, subagents } = await audit(database, before.log)
  expect(subagents.filter(({ status }) => isOpen(status))).toEqual([])

  const wereOpen = before.subagents.filter(({ status }) => isOpen(status)).map(({ id }) => id)
  const added = log.slice(before.log.length)
  expect(wereOpen.length).toBeGreaterThan(0)
  expect(added.map(({ subagent }) => subagent.id).sort()).toEqual(wereOpen.sort())
  const closed = { type: "ended", subagent: { status: "cancelled", cause: "host_restarted", inferred: true } }
  expect(added).toMatchObject(added.map(() => closed))
}

describe.each(databases)("$name", ({ fresh }) => {
  test.each(seeds)("a writer is killed at point %i", async (seed) => {
    const database = fresh()
    await expectRecovery(database, await killWriter(database, seed, Math.ceil(draw(seed, "events") * 300)))
  })

  test("a killed host leaves its roots, tasks and transcripts, and nothing that claims to go on", async () => {
    const database = fresh()
    const finished = [spawn("done", "idle"), { type: "describe", id: "done", takesInput: true }, say("done", "m1")]
    const signals = [root("idle"), turn("idle"), ...finished, call("done", "m1", 70), report("done"), report("idle")]
    const host = startHost({
      ...database,
      transcripts: true,
      signals: [...signals, root(), turn(), spawn("open"), shell("open", "sh")],
    })
    const { roots, subagents, page } = await host.said("shown")
    expect([roots[1].state, subagents[0].can.send, page.complete]).toEqual(["working", true, true])
    await host.kill()

    const rollcall = await openRollcall(database)
    onTestFinished(rollcall.close)
    expect(rollcall.roots()).toMatchObject([roots[0], { state: "idle", subagentCount: 1, openCount: 0, taskCount: 0 }])
    expect(rollcall.tasks()).toMatchObject([{ id: "sh", ownerId: "open", status: "cancelled", can: { stop: false } }])
    expect(await rollcall.transcript("done")).toEqual(page)
    expect(await rollcall.store.get("done")).toEqual({ ...subagents[0], can: { stop: false, send: false } })
    expect(await rollcall.store.subtreeUsage("idle")).toEqual(subagents[0].usage)
  })

  test.runIf(isLong).each(seeds.slice(0, Math.ceil(seeds.length / 50)))(
    "recovery is killed again and again, %i",
    async (seed) => {
      const database = fresh()
      const before = await killWriter(database, seed, 3000)
      // Each lives longer than the last, so the kills sweep the whole of a recovery, however fast the machine is.
      for (let lifeMs = 20 + draw(seed, "life") * 20, hasOpened = false; !hasOpened; lifeMs *= 1.25) {
        const host = startHost({ ...database, isIdle: true })
        await host.said("opening")
        await sleep(lifeMs)
        await host.kill()
        await audit(database, before.log)
        hasOpened = host.all("opened").length > 0
      }
      await expectRecovery(database, before)
    },
  )
})
