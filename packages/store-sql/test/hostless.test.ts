// What a reader can tell of hosts that are gone, before anyone has recovered their work.

import { describe, expect, it, onTestFinished } from "vitest"
import { openReader } from "../src/index.ts"
import { databases } from "./databases.ts"
import { failWith, testHost } from "./hosts.ts"
import { report, root, shell, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

describe.each(databases)("gone hosts on $name", ({ fresh, query }) => {
  async function hosted() {
    const where = fresh()
    const host = await testHost(where, { recovers: false })
    const reader = await openReader(where)
    onTestFinished(reader.close)
    const rootIds = async () => (await reader.hostless()).map(({ rootId }) => rootId).sort()
    const change = (table, values) => query(where, `UPDATE ${where.tablePrefix}${table} SET ${values}`)
    return { ...host, where, reader, rootIds, change }
  }

  it("names the roots with an open child or task once their host has left, until they are recovered", async () => {
    const { where, rollcall, write, reader, rootIds } = await hosted()
    const start = Date.now()
    await write(root(), spawn("a"), root("done"), spawn("b", "done"), report("b"), root("shell"), shell("shell", "s"))
    expect(await rootIds()).toEqual([])
    await rollcall.close({ keepOpen: true })
    expect(await rootIds()).toEqual(["root", "shell"])
    const [{ lastSeenAt }] = await reader.hostless()
    expect(Math.abs(lastSeenAt - start)).toBeLessThan(60_000)
    expect((await reader.get("a")).status).toBe("running")
    await testHost(where)
    expect(await rootIds()).toEqual([])
  })

  it("gives a host whose lease has run out its last chances, and dates it by its last renewal", async () => {
    const { write, faults, reader, rootIds, change } = await hosted()
    await write(root(), spawn("a"))
    faults.all = failWith("connection_lost")
    await change("threads", "changed_at = 1000")
    await change("writers", "expires_at = expires_at - lease_ms - 1")
    expect(await rootIds()).toEqual([])
    await change("writers", "expires_at = 5000 + lease_ms")
    expect(await reader.hostless()).toEqual([{ rootId: "root", lastSeenAt: 5000 }])
  })

  it("leaves out a root in which another host still works", async () => {
    const { where, rollcall, write, rootIds } = await hosted()
    await write(root(), spawn("a"))
    await rollcall.close({ keepOpen: true })
    const next = await testHost(where, { recovers: false })
    await next.write(root(), spawn("b"))
    expect(await rootIds()).toEqual([])
    await next.write(report("b"))
    expect(await rootIds()).toEqual(["root"])
  })

  it("waits as long as recovery does for a child that was only watched", async () => {
    const { rollcall, write, rootIds, change } = await hosted()
    await write(root(), spawn("a"))
    await rollcall.close({ keepOpen: true })
    await change("threads", "watched = 1")
    expect(await rootIds()).toEqual([])
    await change("threads", "changed_at = 1000")
    expect(await rootIds()).toEqual(["root"])
  })
})
