// A batch that is too large for one turn of the event loop is committed in parts.

import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { createRollcall } from "../../core/src/index.ts"
import { PART_WEIGHT, ROW_WEIGHT } from "../../core/src/durable/parts.ts"
import { databases } from "./databases.ts"
import { collect, failWith, lines, seqs, testHost, upTo } from "./hosts.ts"
import { adapter, call, report, root, say, spawn, turn } from "./provider.ts"
import "./quick-sqlite.ts"

const perPart = Math.ceil(PART_WEIGHT / (1 + ROW_WEIGHT))
const named = (count) => Array.from({ length: count }, (_, n) => `child-${n}`)

/** Every child has events all through it, and the root's turn ends last. */
const session = (children) => [
  root(),
  turn(),
  ...children.map((id, n) => spawn(id, n % 2 === 0 ? "root" : children[n - 1])),
  ...["m1", "m2"].flatMap((message) => children.map((id) => [call(id, message, 100), say(id, message)])),
  ...children.map((id) => report(id)),
  report("root"),
]

/** Lets so many commits through, and fails the next. */
function crashAfter(faults, commits) {
  faults.commit = (query) => (commits-- > 0 ? query : failWith("corrupt")())
}

describe.each(databases)("a large batch on $name", ({ fresh }) => {
  it("is stored and delivered in order, a bounded part in each turn", async () => {
    const children = named(perPart * 4)
    const { rollcall, store, connection, events, write } = await testHost(fresh())
    await write(root(), ...children.map((id) => spawn(id)))
    const perTurn = []
    let told = 0
    rollcall.subscribe(() => told++ === 0 && setImmediate(() => (perTurn.push(told), (told = 0))))
    connection.end()
    await rollcall.flush()
    expect(lines(events.slice(children.length))).toEqual(children.map((id) => `ended ${id} unknown`))
    expect(seqs(events)).toEqual(upTo(children.length * 2))
    expect(await collect(store.log())).toEqual(events)
    expect(await store.root("root")).toEqual(rollcall.root("root"))
    await new Promise(setImmediate)
    expect(perTurn).toEqual(Array(4).fill(perPart))
  })

  it.each([1, 2, 3, 4, 5])("leaves a true earlier state if the host dies after %i parts", async (commits) => {
    const [where, children] = [fresh(), named(8)]
    const options = { limits: { uncommitted: 20 }, transcripts: true }
    const first = await testHost(where, options)
    crashAfter(first.faults, commits)
    await expect(first.write(...session(children))).rejects.toThrow("corrupt")
    await first.rollcall.close().catch(() => {})

    const { rollcall, store, write } = await testHost(where, { transcripts: true, recovers: false })
    const records = new Map(first.events.map(({ subagent }) => [subagent.id, subagent]))
    expect(await collect(store.log())).toEqual(first.events)
    expect((await store.view()).subagents).toEqual([...records.values()])
    expect(await store.root("root")).toMatchObject({ turn: null, subagentCount: records.size })
    for (const { id, parentId, usage, steps } of records.values()) {
      // It is worked out from the stored state, and not from the record.
      if (parentId !== null) expect((await store.subtreeUsage(id)).inputTokens).toBe(usage.inputTokens)
      expect((await rollcall.transcript(id)).items).toHaveLength(steps)
    }

    await write(root())
    await write(...session(children))
    const unbroken = createRollcall()
    session(children).forEach(unbroken.attach(adapter).push)
    expect(rollcall.subtreeUsage("root")).toEqual(unbroken.subtreeUsage("root"))
  })

  it("keeps a stored root's last turn until the children of its next are stored", async () => {
    const where = fresh()
    const first = await testHost(where, { limits: { uncommitted: 20 } })
    await first.write(root(), turn(), report("root", "failed"))
    crashAfter(first.faults, 1)
    const run = { key: "t2", sorts: true }
    const frames = [{ ...turn(), run }, ...named(20).map((id) => spawn(id)), report("root", "completed", { run })]
    await expect(first.write(...frames)).rejects.toThrow("corrupt")
    const { store } = await testHost(where)
    expect(await store.root("root")).toMatchObject({ turn: { id: "t1", status: "failed" }, subagentCount: 3 })
  })

  it("stores each event once when a later part is refused, or its reply is lost", async () => {
    const where = fresh()
    const other = await testHost(where)
    await other.write(root("other"), spawn("child-18", "other"), report("child-18"))
    const { rollcall, store, faults, events, write } = await testHost(where, { limits: { uncommitted: 20 } })
    let commits = 0
    faults.commit = (query) => (++commits === 2 ? Effect.zipRight(query, failWith("connection_lost")()) : query)
    await write(...session(named(20)))
    expect(events).toHaveLength(80)
    expect(await collect(store.log({ rootId: "root" }))).toEqual(events)
    expect((await store.view("root")).subagents).toEqual(rollcall.list())
    expect(rollcall.get("child-19").parentId).toBe("root:child-18")
  })
})
