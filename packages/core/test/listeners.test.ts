import { expect, test } from "vitest"
import { idle, ids, nextTurn, register, report, root, say, setup, signalAdapter, working } from "./harness.ts"

function follow(rollcall, options) {
  const seen = []
  const stop = rollcall.subscribe(({ seq }) => void seen.push(seq), {
    onView: ({ seq, subagents }) => seen.push(`${ids(subagents)} as of ${seq}`),
    ...options,
  })
  return { seen, stop }
}

test("a view is followed by events with no gap, until the listener leaves", () => {
  const { push, rollcall } = working()
  const { seen, stop } = follow(rollcall)
  push(register("b"), report("a"))
  stop()
  push(report("b"))
  expect(seen).toEqual(["a as of 2", 3, 4])
})

test("a subscriber of one root hears of no other", () => {
  const { push, rollcall } = working()
  push(root("second"), register("b", "second"))
  const { seen } = follow(rollcall, { rootId: "second", onForgotten: (id) => seen.push(id) })
  push(report("a"), report("b"))
  rollcall.forget("root")
  rollcall.forget("second")
  expect(seen).toEqual(["b as of 3", 5, "second"])
})

test("one that subscribes inside a listener gets nothing that its view holds", () => {
  const { push, rollcall } = setup()
  let late
  rollcall.subscribe(() => (late ??= follow(rollcall)))
  push([register("a"), register("b")], report("a"))
  expect(late.seen).toEqual(["a,b as of 2", 3])
})

test("a push inside a listener keeps the order for every listener", () => {
  const { push, rollcall } = setup()
  rollcall.subscribe(({ type, subagent }) => type === "started" && push(report(subagent.id)))
  const { seen } = follow(rollcall)
  push([register("a"), register("b")])
  expect(seen).toEqual([" as of 0", 1, 2, 3, 4])
})

test("a push inside onView is heard after the view", () => {
  const { push, rollcall } = working()
  const seen = []
  rollcall.subscribe(({ type }) => seen.push(type), {
    onView() {
      push(report("a"))
      seen.push("view")
    },
  })
  expect(seen).toEqual(["view", "ended"])
})

test("no listener runs between the grace that a frame ends and the frame itself", () => {
  const { push, rollcall, connection, get } = working({ time: "wire" })
  push(idle("a", { at: 0 }))
  rollcall.subscribe(({ type }) => type === "ended" && connection.end())
  push(register("b", "root", { at: 5000 }))
  expect(get("b").status).toBe("unknown")
})

test("one that leaves during a delivery hears no more", () => {
  const { push, rollcall } = setup()
  const seen = []
  const stop = rollcall.subscribe(({ seq }) => {
    seen.push(seq)
    stop()
  })
  push([register("a"), register("b")])
  expect(seen).toEqual([1])
})

const throwing = (error) => () => {
  throw error
}

test.each([
  ["throws", throwing(new Error("boom")), "boom"],
  ["rejects", () => Promise.reject(new Error("boom")), "boom"],
  ["throws what has no text", throwing(Object.create(null)), "cannot be shown"],
])("a listener that %s gives a diagnostic and harms no other", async (_, listener, message) => {
  const { push, rollcall, diagnostics } = setup()
  rollcall.subscribe(listener, { onView: listener })
  rollcall.onDiagnostic(listener)
  const { seen } = follow(rollcall)
  push(register("a"), report("a"))
  await nextTurn()
  expect(seen).toEqual([" as of 0", 1, 2])
  expect(diagnostics).toMatchObject(
    Array(3).fill({ code: "listener_failed", message: expect.stringContaining(message) }),
  )
})

test("items from before registration come once, after `started` and before `ended`", () => {
  const { push, rollcall } = setup()
  const seen = []
  rollcall.subscribe(({ type }) => seen.push(type))
  rollcall.onItem(({ subagentId, rootId, item }) => seen.push(`${rootId}/${subagentId}: ${item.text}`))
  push(say("root", "mine"), say("stranger", "theirs"), say("a", "early"), say("a", "early"), report("a"))
  expect(seen).toEqual([])
  push(register("a"))
  expect(seen).toEqual(["started", "root/a: early", "ended"])
})

test("items are not kept while nobody listens", () => {
  const { push, rollcall } = setup()
  const seen = []
  push(say("a", "unheard"))
  rollcall.onItem(({ item }) => seen.push(item.text))
  push(register("a"), say("a", "heard"))
  expect(seen).toEqual(["heard"])
})

test("close tells listeners of the ends, lets go of them, and keeps the records", () => {
  const { rollcall, news, get } = working()
  rollcall.close()
  expect(() => rollcall.attach(signalAdapter())).toThrow(expect.objectContaining({ _tag: "ConnectionClosed" }))
  expect(news()).toEqual(["ended a unknown"])
  expect(get("a").cause).toBe("connection_lost")
})
