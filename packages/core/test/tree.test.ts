import * as Schema from "effect/Schema"
import { describe, expect, test } from "vitest"
import { UnknownId } from "../src/index.ts"
import { ItemEvent, SubagentEvent } from "../src/schemas.ts"
import {
  active,
  ask,
  call,
  ids,
  nextTurn,
  register,
  report,
  root,
  run,
  say,
  setup,
  signalAdapter,
  tokens,
  toolCall,
  toolResult,
  total,
  working,
} from "./harness.ts"

describe("reading", () => {
  test("get, list and children", () => {
    const { push, rollcall } = working()
    push(register("c", "b"), register("b", "a"), report("b"), root("second"), register("d", "second"))
    rollcall.attach(signalAdapter("other"), { rootId: "root" }).push([root("r"), register("e", "r")])
    expect(rollcall.get("root")).toBeUndefined()
    expect(ids(rollcall.list())).toEqual(["a", "b", "c", "d", "e"])
    expect(ids(rollcall.list({ rootId: "second" }))).toEqual(["d"])
    expect(ids(rollcall.list({ provider: "other" }))).toEqual(["e"])
    expect(ids(rollcall.list({ status: "completed" }))).toEqual(["b"])
    expect(ids(rollcall.list({ rootId: "root", provider: "test", status: ["running", "pending"] }))).toEqual(["a", "c"])
    expect(["root", "a", "c", "nobody"].map((id) => ids(rollcall.children(id)))).toEqual([["a", "e"], ["b"], [], []])
  })

  test("subtree usage is derived, and leaves out the root's own", () => {
    const { push, rollcall, get } = working()
    push(
      total("root", tokens(1000)),
      total("a", tokens(10, 1)),
      register("b", "a"),
      total("b", tokens(5, 2)),
      report("b"),
    )
    expect(get("a").usage.inputTokens).toBe(10)
    expect(rollcall.subtreeUsage("b")).toMatchObject({ ...tokens(5, 2), complete: true })
    expect(rollcall.subtreeUsage("a")).toMatchObject({ ...tokens(15, 3), incompleteReason: "still_open" })
    push(report("a"))
    expect(rollcall.subtreeUsage("root")).toEqual({ ...tokens(15, 3), complete: true, incompleteReason: null })
  })

  test("records and the list are frozen, and keep their identity until they change", () => {
    const { push, rollcall, get, news } = working()
    push(register("b"))
    news()
    const [list, a, b] = [rollcall.list(), get("a"), get("b")]
    expect([list, a, a.usage].map(Object.isFrozen)).toEqual([true, true, true])
    push(register("a"), run("a"), active("a"), run("root"), run("stranger"))
    expect(news()).toEqual([])
    expect(rollcall.list()).toBe(list)
    push(report("a"))
    expect(rollcall.list()).not.toBe(list)
    expect(get("b")).toBe(b)
    expect([a.status, get("a").status]).toEqual(["running", "completed"])
  })

  test("events and items decode with their Schemas, also after a trip through JSON", () => {
    const { push, rollcall, events } = working({ limits: { textBytes: 20 } })
    const items = []
    rollcall.onItem((item) => void items.push(item))
    push(toolCall("a", "c1"), ask("a", "r1"), toolResult("a", "c1"), say("a", "x".repeat(50)), total("a", tokens(3)))
    push(report("a"), run("a", "t2"))
    expect(new Set(events.map(({ type }) => type)).size).toBe(3)
    expect(new Set(items.map(({ item }) => item.kind)).size).toBe(4)
    for (const [schema, values] of [
      [SubagentEvent, events],
      [ItemEvent, items],
    ]) {
      expect(Schema.decodeSync(Schema.parseJson(Schema.Array(schema)))(JSON.stringify(values))).toEqual(values)
    }
  })
})

describe("settled", () => {
  async function watch(promise) {
    const outcome = { ids: null }
    void promise.then((subagents) => (outcome.ids = ids(subagents)))
    await nextTurn()
    return outcome
  }

  test.each(["root", "a"])("%s waits for descendants that outlive, join or reopen", async (id) => {
    const { push, rollcall } = working()
    push(register("b", "a"))
    const outcome = await watch(rollcall.settled(id))
    for (const frame of [report("a"), register("c", "b"), report("b"), run("a", "t2"), report("c")]) {
      push(frame)
      await nextTurn()
      expect([outcome.ids, rollcall.isSettled(id)]).toEqual([null, false])
    }
    push(report("a"))
    await nextTurn()
    expect(outcome.ids).toEqual(["a", "b", "c"])
  })

  test("a root waits for its own turn, and a child does not wait for its sibling", async () => {
    const { push, rollcall } = working()
    push(run("root"), register("b"), report("a"))
    expect(ids(await rollcall.settled("a"))).toEqual(["a"])
    push(report("b"))
    expect(rollcall.isSettled("root")).toBe(false)
    push(report("root"))
    expect(rollcall.isSettled("root")).toBe(true)
  })

  test("a tree has not settled while a child may still linger", async () => {
    const { push, rollcall, clock } = working()
    push(report("a", "completed", { mayLinger: true }))
    const outcome = await watch(rollcall.settled("root"))
    expect(outcome.ids).toBeNull()
    clock.advance(2000)
    await nextTurn()
    expect(outcome.ids).toEqual(["a"])
  })

  test("an unknown id is refused", async () => {
    await expect(setup().rollcall.settled("nobody")).rejects.toBeInstanceOf(UnknownId)
  })

  test("an abort rejects that wait alone", async () => {
    const { push, rollcall } = working()
    const controller = new AbortController()
    const [aborted, kept] = [rollcall.settled("a", { signal: controller.signal }), rollcall.settled("a")]
    controller.abort(new Error("enough"))
    await expect(aborted).rejects.toThrow("enough")
    await expect(rollcall.settled("a", { signal: controller.signal })).rejects.toThrow("enough")
    push(report("a"))
    expect(ids(await kept)).toEqual(["a"])
  })

  test("close ends the wait, also from inside a listener", async () => {
    const { push, rollcall } = working()
    const waiting = rollcall.settled("root")
    rollcall.subscribe(rollcall.close)
    push(register("b"))
    expect((await waiting).map(({ status }) => status)).toEqual(["unknown", "unknown"])
  })

  test("it gives the tree even if a listener forgets it at once", async () => {
    const { push, rollcall } = working()
    const waiting = rollcall.settled("root")
    rollcall.subscribe(() => rollcall.forget("root"))
    expect(push(report("a")).owner).toBe("child")
    expect([ids(await waiting), rollcall.list()]).toEqual([["a"], []])
  })
})

describe("forget", () => {
  test("it frees a settled root alone, and tells subscribers", () => {
    const { push, rollcall } = working()
    const forgotten = []
    rollcall.subscribe(() => {}, { onForgotten: (id) => forgotten.push(id) })
    push(register("b", "a"), report("b"), root("second"), register("c", "second"))
    expect(["root", "b", "nobody"].map(rollcall.forget)).toEqual([false, false, false])
    push(report("a"))
    expect(rollcall.forget("root")).toBe(true)
    expect([forgotten, ids(rollcall.list())]).toEqual([["root"], ["c"]])
    expect(rollcall.snapshot().nodes.map(({ id }) => id)).toEqual(["second", "c"])
  })

  test.each(["before", "after"])("it frees a prefix whose connection ends %s", (when) => {
    const { push, rollcall, connection } = working({ prefix: "p/" })
    push(report("a"))
    if (when === "before") connection.end()
    expect(rollcall.snapshot().scopes).toHaveLength(1)
    expect(rollcall.forget("p/root")).toBe(true)
    connection.end()
    push(run("root", "t2"))
    connection.declareRoot("late")
    expect(rollcall.snapshot()).toMatchObject({ scopes: [], nodes: [] })
    expect(() => rollcall.restore(rollcall.snapshot())).toThrow("before the first `attach`")
  })

  test("it frees a prefix although a frame of a forgotten child trails", () => {
    const { push, rollcall, connection } = working({ prefix: "p/" })
    push(report("a"))
    expect(rollcall.forget("p/root")).toBe(true)
    push(report("a"))
    connection.end()
    expect(rollcall.snapshot()).toMatchObject({ scopes: [], nodes: [] })
  })

  test("it keeps a prefix that has another root", () => {
    const { push, rollcall, connection } = working({ prefix: "p/" })
    push(root("second"), register("c", "second"))
    connection.end()
    rollcall.forget("p/root")
    rollcall.attach(signalAdapter(), { prefix: "p/" }).push(report("c"))
    expect(rollcall.list()).toMatchObject([{ id: "p/c", status: "completed" }])
  })

  test("a forgotten root that goes on is the same root", () => {
    const { push, rollcall } = working({ rootId: "chat" })
    push(report("a"))
    rollcall.forget("chat")
    expect(push(run("root", "t2"))).toMatchObject({ owner: "root", rootId: "chat" })
    push(register("b"))
    expect(rollcall.list()).toMatchObject([{ id: "b", rootId: "chat" }])
  })
})

describe("identity", () => {
  test("a prefix goes before every id", () => {
    const { push, rollcall } = working({ prefix: "p/" })
    expect(push(register("b", "a"))).toMatchObject({ subagentId: "p/b", rootId: "p/root" })
    expect(rollcall.get("p/b").parentId).toBe("p/a")
  })

  test("declareRoot reveals the children that waited for it", () => {
    const { push, connection, rollcall } = setup()
    push(register("a", "joined"))
    connection.declareRoot("joined", "chat")
    expect(rollcall.list()).toMatchObject([{ id: "a", parentId: null, rootId: "chat" }])
  })

  test("declareRoot says so when it comes too late", () => {
    const { connection, codes, get } = working()
    connection.declareRoot("root")
    expect(codes()).toEqual([])
    connection.declareRoot("root", "chat")
    connection.declareRoot("a")
    expect([codes(), get("a").rootId]).toEqual([["invalid_parent", "invalid_parent"], "root"])
  })

  test("the same ids from two providers stay apart", () => {
    const { rollcall, codes } = working()
    rollcall.attach(signalAdapter("other")).push([root(), register("a"), report("a")])
    expect(rollcall.list()).toMatchObject([
      { id: "a", rootId: "root", status: "running" },
      { id: "other:a", rootId: "other:root", status: "completed" },
    ])
    expect(codes()).toEqual(["id_collision", "id_collision"])
  })

  test("a root does not take a child's id", () => {
    const { rollcall } = working()
    rollcall.attach(signalAdapter("other")).push([root("a"), register("b", "a")])
    expect([ids(rollcall.children("a")), ids(rollcall.children("other:a"))]).toEqual([[], ["b"]])
  })

  test("the app may put one provider under the id of another's root, before that shows", () => {
    const { rollcall, codes } = working({ rootId: "shared" })
    rollcall.attach(signalAdapter("other")).push([root("shared"), register("b", "shared")])
    expect([ids(rollcall.children("shared")), codes()]).toEqual([["a", "b"], []])
  })

  test("a resumed session lists no child twice", () => {
    const { connection, rollcall, news } = working()
    connection.end("process_exited")
    rollcall.attach(signalAdapter()).push([root(), register("a"), run("a", "t2")])
    expect(news()).toEqual(["ended a interrupted", "started a running"])
    expect(rollcall.list()).toMatchObject([{ id: "a", run: 2 }])
  })

  test("a connection ends only the children that it spoke of last", () => {
    const { push, connection, rollcall } = working()
    push(register("b"))
    rollcall.attach(signalAdapter()).push([active("a"), { type: "describe", id: "b", name: "Bo" }])
    connection.end()
    expect(rollcall.list().map(({ status }) => status)).toEqual(["running", "unknown"])
  })

  test("an end on one connection meets its registration on the next", () => {
    const { push, connection, rollcall, news } = setup()
    push(report("a", "failed"))
    connection.end()
    rollcall.attach(signalAdapter()).push(register("a"))
    expect(news()).toEqual(["started a running", "ended a failed"])
  })

  test("a parent cycle stays hidden, and is reported at the end", () => {
    const { push, connection, rollcall, codes } = setup()
    push(register("a", "b"), register("b", "a"))
    connection.end()
    expect([rollcall.list(), codes()]).toEqual([[], ["never_visible"]])
  })

  test("a cycle cannot be made of visible threads", () => {
    const { push, rollcall, codes } = working()
    push(register("b", "a"), register("a", "b"), register("root", "b"), root("a"))
    expect(rollcall.list().map(({ parentId }) => parentId)).toEqual([null, "a"])
    expect(codes()).toEqual(["invalid_parent"])
  })

  test("a thread that names itself as its child can still register", () => {
    const { push, rollcall, codes } = setup()
    push(register("a", "a"))
    expect([rollcall.list(), codes()]).toEqual([[], ["invalid_parent"]])
    push(register("a"))
    expect(ids(rollcall.list())).toEqual(["a"])
  })

  test.each(["__proto__", "constructor", ""])("%j is an id like any other", (id) => {
    const { push, rollcall, get } = setup()
    expect(get(id)).toBeUndefined()
    push(register("b", id), run(id, id), call(id, id, tokens(1)), report(id), register(id))
    expect(get(id)).toMatchObject({ id, status: "completed" })
    expect(rollcall.children(id)).toMatchObject([{ id: "b", parentId: id }])
  })
})
