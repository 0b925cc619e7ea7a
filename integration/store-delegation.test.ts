// The app's own children, on a store that is away, shared or restarted.

import { setTimeout as sleep } from "node:timers/promises"
import { createThread } from "@agent-rollcall/node/adapter"
import { createDelegation, threadRunner } from "@agent-rollcall/delegation"
import { describe, expect, it, onTestFinished } from "vitest"
import { databases } from "../packages/store-sql/test/databases.ts"
import { eventually, ids, outage, testHost } from "../packages/store-sql/test/hosts.ts"
import { call, spawn } from "../packages/store-sql/test/provider.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

const untilAborted = ({ signal }) => sleep(60_000, null, { signal })

describe.each(databases)("delegation on $name", ({ fresh }) => {
  async function delegating(where) {
    const host = await testHost(where)
    const prompts = []
    const start = ({ rootId }) =>
      createThread(host.rollcall, host.connection, {
        threadId: `thread of ${rootId}`,
        rootId,
        beginTurn: async () => prompts.push(`thread of ${rootId}`),
        release: async () => {},
        assertOpen() {},
        closed: new Promise(() => {}),
      })
    const runner = threadRunner({ open: () => ({ start, close: async () => {} }), reportsUsd: false })
    const delegation = createDelegation(host.rollcall, { runners: { test: runner }, default: { provider: "test" } })
    onTestFinished(delegation.close)
    return { ...host, delegation, prompts }
  }

  it("holds a native grandchild to the budget while the database is away", async () => {
    const { rollcall, delegation, faults, prompts, asked, push, write } = await delegating(fresh())
    const child = delegation.spawn({ parentId: "chat", name: "job", instructions: "Go.", budget: { tokens: 1000 } })
    await eventually(() => prompts).toHaveLength(1)
    await write(spawn("native", prompts[0]))
    const endOutage = outage(faults)
    push(call("native", "m1", 2000))
    expect((await child.ended).subagent).toMatchObject({ status: "cancelled", cause: "budget_exhausted" })
    expect([asked.includes("native"), rollcall.get("native").status]).toEqual([true, "interrupted"])
    endOutage()
  })

  it("lists a root that only delegation made after a restart, and takes new children under it", async () => {
    const where = fresh()
    const first = await delegating(where)
    await first.delegation.spawn({ parentId: "chat", name: "job", work: async () => "Done." }).ended
    first.delegation.spawn({ parentId: "chat", name: "thread", instructions: "Go." })
    await eventually(() => first.prompts).toHaveLength(1)
    await first.write(spawn("native", first.prompts[0]), call("native", "m1", 50))
    await first.delegation.close()
    await first.rollcall.close()

    const { rollcall, store, delegation } = await delegating(where)
    expect(rollcall.roots()).toMatchObject([{ id: "chat", state: "idle", subagentCount: 3 }])
    expect(rollcall.roots()).toEqual(first.rollcall.roots())
    expect(await store.subtreeUsage("chat")).toEqual(first.rollcall.subtreeUsage("chat"))
    await store.setAppData("chat", "pinned")
    await delegation.spawn({ parentId: "chat", name: "next", work: async () => "Done." }).ended
    await rollcall.flush()
    expect(await store.root("chat")).toMatchObject({ subagentCount: 4, appData: "pinned" })
    await store.delete("chat")
    await delegation.close()
    await rollcall.flush()
    expect([rollcall.roots(), await store.roots()]).toEqual([[], []])
  })

  it("starts and cancels a child of a new root while the database is away", async () => {
    const { delegation, faults } = await delegating(fresh())
    const endOutage = outage(faults)
    const child = delegation.spawn({ parentId: "chat", name: "job", work: untilAborted })
    await eventually(() => delegation.rollcall.get(child.id).status).toBe("running")
    expect((await child.cancel()).cause).toBe("cancel_requested")
    endOutage()
  })

  it("is reached by a Stop from another host only with includeAppOwned", async () => {
    const where = fresh()
    const [{ delegation }, other] = [await delegating(where), await testHost(where)]
    const { id } = delegation.spawn({ parentId: "chat", name: "job", work: untilAborted })
    await eventually(async () => (await other.store.get(id))?.status).toBe("running")
    expect(await other.rollcall.stop("chat")).toEqual({ confirmed: [], unconfirmed: [] })
    expect(await other.rollcall.stop("chat", { includeAppOwned: true })).toEqual({ confirmed: [id], unconfirmed: [] })
  })

  it("runs a child whose id other roots have stored, under an id of its own", async () => {
    const where = fresh()
    const told = []
    for (const [index, parentId] of ["one", "two", "three"].entries()) {
      const { rollcall, delegation } = await delegating(where)
      if (index === 2)
        await delegation.spawn({ parentId: "two", id: "other", name: "other", work: async () => {} }).ended
      await rollcall.flush()
      const work = async (context) => {
        await rollcall.flush()
        context.commit({ inputTokens: index + 1, outputTokens: 0 })
        await context.spawn({ id: `under ${parentId}`, name: "under", work: async () => {} }).ended
        return context.id
      }
      const child = delegation.spawn({ parentId, id: "draft", name: "draft", work })
      const { subagent, value } = await child.ended
      told.push([child.id, subagent.id, value, ...ids(await delegation.wait(["draft"]))])
      await delegation.close()
      await rollcall.close()
    }
    expect(told).toEqual(["draft", "two:draft", "three:draft"].map((id) => [id, id, id, id]))
    const { subagents } = await (await testHost(where)).store.view()
    expect(subagents.map(({ id, parentId, usage }) => [id, parentId, usage.inputTokens])).toEqual([
      ["draft", null, 1],
      ["under one", "draft", 0],
      ["two:draft", null, 2],
      ["under two", "two:draft", 0],
      ["other", null, 0],
      ["three:draft", null, 3],
      ["under three", "three:draft", 0],
    ])
  })

  it("keeps a stored child apart from a new one that is given its id while their root loads", async () => {
    const where = fresh()
    for (const inputTokens of [100, 7, 1]) {
      const { rollcall, delegation } = await delegating(where)
      const work = async (context) => context.commit({ inputTokens, outputTokens: 0 })
      const child = delegation.spawn({ parentId: "chat", id: "review", name: `for ${inputTokens}`, work })
      await child.ended
      await rollcall.flush()
      expect(await rollcall.store.get(child.id)).toMatchObject({ name: `for ${inputTokens}`, run: 1 })
      await rollcall.close()
    }
    const { rollcall, store, write } = await testHost(where)
    await write({ type: "root", id: "chat" })
    const { subagents } = await store.view()
    expect(rollcall.list()).toEqual(subagents)
    expect(subagents.map(({ id, usage }) => [id, usage.inputTokens])).toEqual([
      ["review", 100],
      ["chat:review", 7],
      ["chat:chat:review", 1],
    ])
  })

  it("waits for a child of a host that is gone, until recovery has closed it", async () => {
    const where = fresh()
    const [old, next] = [await delegating(where), await delegating(where)]
    old.delegation.spawn({ parentId: "chat", id: "job", name: "job", work: untilAborted })
    await old.rollcall.flush()
    await next.delegation.spawn({ parentId: "chat", name: "next", work: async () => {} }).ended
    await next.rollcall.flush()
    const waiting = next.delegation.wait(["job"])
    await old.rollcall.close({ keepOpen: true })
    await next.store.recover()
    expect(await waiting).toMatchObject([{ status: "cancelled", cause: "host_restarted" }])
  })
})
