import { UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { DeleteRefused } from "../src/index.ts"
import { databases } from "./databases.ts"
import { failWith, ids, testHost } from "./hosts.ts"
import { adapter, report, root, say, shell, spawn, turn } from "./provider.ts"
import "./quick-sqlite.ts"

const session = (id) => [
  root(id),
  turn(id),
  spawn(`${id}-a`, id),
  say(`${id}-a`, "m1", id.repeat(100)),
  report(`${id}-a`),
  report(id),
]

const TABLES = ["events", "threads", "texts", "items", "roots", "digests", "holds"]

describe.each(databases)("deleting a root on $name", ({ fresh, query }) => {
  const dump = (where) => Promise.all(TABLES.map((table) => query(where, `SELECT * FROM ${where.tablePrefix}${table}`)))

  it("leaves nothing of it, also of a thread under a subagent, and all of another", async () => {
    const where = fresh()
    const { rollcall, store, connection, write } = await testHost(where, { transcripts: true })
    const forgotten = []
    rollcall.subscribe(() => {}, { onForgotten: (id) => forgotten.push(id) })
    await write(...session("kept"))
    const before = await dump(where)
    await write(...session("secret"))
    const mounted = rollcall.attach(adapter, { rootId: rollcall.createRootUnder("secret-a") })
    for (const frame of session("inner")) mounted.push(frame)
    await store.markReplayed("digest", ["secret"])

    await store.delete("secret")
    expect([ids(rollcall.roots()), ids(rollcall.list()), forgotten]).toEqual([["kept"], ["kept-a"], ["secret"]])
    await expect(rollcall.transcript("secret-a")).rejects.toThrow(UnknownId)
    // A provider goes on speaking of a thread that is idle.
    await write({ type: "describe", id: "secret", title: "Late" }, report("secret"), report("secret-a"))
    expect(await dump(where)).toEqual(before)
    mounted.end()
    connection.end("process_exited")
    await rollcall.flush()
    expect([ids(rollcall.roots()), ids((await store.queryRoots()).roots)]).toEqual([["kept"], ["kept"]])
    await expect(store.delete("secret")).rejects.toThrow(UnknownId)
  })

  it("deletes one that is only stored, also when the first reply is lost", async () => {
    const where = fresh()
    const first = await testHost(where, { transcripts: true })
    await first.write(...session("old"))
    await first.rollcall.close()
    const { rollcall, store, faults } = await testHost(where)
    faults.deleteRoot = (work) => (delete faults.deleteRoot, Effect.andThen(work, failWith("connection_lost")))
    await store.delete("old")
    expect([rollcall.roots(), (await dump(where)).flat()]).toEqual([[], []])
  })

  it("refuses one that is at work or open elsewhere, a subagent and an unknown id", async () => {
    const where = fresh()
    const [host, other] = [await testHost(where), await testHost(where)]
    await host.write(
      ...session("shared"),
      ...session("tended"),
      shell("tended", "sh"),
      root("busy"),
      spawn("b", "busy"),
    )
    await other.write(root("shared"))
    const [view, roots] = [await host.store.view(), host.rollcall.roots()]
    for (const { store } of [host, other]) {
      for (const id of ["busy", "tended"]) await expect(store.delete(id)).rejects.toThrow(/is at work/)
      await expect(store.delete("shared")).rejects.toThrow(/another host has it open/)
      await expect(store.delete("shared-a")).rejects.toThrow(DeleteRefused)
      for (const id of ["nobody", undefined]) await expect(store.delete(id)).rejects.toThrow(UnknownId)
    }
    expect([await host.store.view(), host.rollcall.roots()]).toEqual([view, roots])
    expect(host.rollcall.isSettled("shared")).toBe(true)
  })

  it("begins anew when its thread gets another turn", async () => {
    const { rollcall, store, write } = await testHost(fresh())
    await write(...session("chat"))
    await store.delete("chat")
    await write({ type: "run", id: "chat", run: { key: "t2", sorts: true } }, spawn("new", "chat"))
    expect([ids(rollcall.list()), ids((await store.view()).subagents)]).toEqual([["new"], ["new"]])
    expect(await store.root("chat")).toMatchObject({ state: "working", subagentCount: 1 })
  })

  it("keeps a root whole that begins to work while it is being deleted", async () => {
    const { rollcall, store, faults, push } = await testHost(fresh())
    push(...session("chat"))
    faults.deleteRoot = (work) => Effect.tap(work, () => push(spawn("new", "chat")))
    await store.delete("chat")
    await rollcall.flush()
    expect((await store.view()).subagents).toEqual(rollcall.list())
    expect(ids(rollcall.list())).toEqual(["chat-a", "new"])
  })
})
