import { expect, test } from "vitest"
import { createRollcall, UnknownId } from "../src/index.ts"
import { register, report, run, say, setup, signalAdapter, tokens, total } from "./harness.ts"
import { delta, describe, panel, restored, think } from "./panel.ts"

const progress = (id) => ({ type: "output", id })

test("the latest of each fact counts, and one of the wrong type is passed over", () => {
  const { push, get, rollcall } = panel()
  push(register("a", "root", { effort: "low", cwd: "/one" }), register("b", "root", { effort: "low", cwd: "/one" }))
  push(describe("a", { cwd: "/two", phase: "Review", outputFile: "/out", effort: 7, contextWindow: -1 }))
  push(total("a", tokens(1), { contextWindow: 200_000 }))
  const facts = { effort: "low", cwd: "/two", phase: "Review", outputFile: "/out", contextWindow: 200_000 }
  expect(get("a")).toMatchObject(facts)
  expect(get("b")).toMatchObject({ cwd: "/one", phase: null, contextWindow: null })
  expect(restored(rollcall).get("a")).toMatchObject(facts)
})

test("reasoning and cache-write tokens are summed, and left out while there are none", () => {
  const { push, get, rollcall } = panel()
  push(register("a"), register("b"), total("a", tokens(10, 5)))
  expect(Object.keys(get("a").usage)).toHaveLength(5)
  push(total("a", { ...tokens(20, 9), reasoningTokens: 4 }), total("b", { ...tokens(30, 1), cacheWriteTokens: 7 }))
  expect(rollcall.subtreeUsage("root")).toMatchObject({ inputTokens: 50, reasoningTokens: 4, cacheWriteTokens: 7 })
})

test("a child that only streams makes an event now and then, and any other event has the exact time", () => {
  const { push, get, clock, events, rollcall } = panel({ limits: { activityMs: 10_000 } })
  push(register("a"), run("a"))
  events.length = 0
  for (let n = 0; n < 2500; n++) {
    clock.advance(10)
    push(progress("a"))
  }
  expect(events.map(({ subagent }) => subagent.lastActivityAt)).toEqual([11_000, 21_000])
  expect(restored(rollcall).get("a").lastActivityAt).toBe(21_000)
  clock.advance(500)
  push(describe("a", { cwd: "/w" }))
  expect(get("a").lastActivityAt).toBe(26_000)
})

test("a repeat, and an end that was only inferred, are no activity", () => {
  const { push, get, clock, connection } = panel()
  push(register("a"), run("a"), say("a", "Hello"))
  clock.advance(60_000)
  push(say("a", "Hello"), run("a"))
  connection.end()
  expect(get("a")).toMatchObject({ endedAt: 61_000, lastActivityAt: 1000 })
})

test("app data is a frozen copy that makes one event, and outlasts the child's connection", () => {
  const { push, get, rollcall, events, connection } = panel()
  push(register("a"), run("a"), report("a"))
  connection.end()
  events.length = 0
  const data = { pinned: true, tags: ["x"] }
  rollcall.setAppData("a", data)
  rollcall.setAppData("a", structuredClone(data))
  rollcall.setAppData("root", "mine")
  data.tags.push("y")
  expect(events).toMatchObject([{ type: "updated", subagent: { appData: { pinned: true, tags: ["x"] } } }])
  expect(Object.isFrozen(get("a").appData.tags)).toBe(true)
  const copy = restored(rollcall)
  expect([copy.get("a").appData, copy.root("root").appData]).toEqual([{ pinned: true, tags: ["x"] }, "mine"])
  copy.setAppData("a", null)
  expect(copy.get("a").appData).toBeNull()
})

test("app data that is too long, no JSON, or for nobody is refused, and the old stays", () => {
  const { push, get, rollcall } = panel({ limits: { appDataBytes: 10 } })
  push(register("a"))
  rollcall.setAppData("a", 1)
  const circle = { self: {} }
  circle.self = circle
  expect(() => rollcall.setAppData("a", "€€€")).toThrow("longer than the limit of 10 bytes")
  expect(() => rollcall.setAppData("a", undefined)).toThrow(TypeError)
  expect(() => rollcall.setAppData("a", circle)).toThrow(TypeError)
  expect(() => rollcall.setAppData("nobody", 1)).toThrow(UnknownId)
  expect(get("a").appData).toBe(1)
})

test("an adapter is told what the app wants, as that changes", () => {
  const rollcall = createRollcall()
  let wants
  rollcall.attach({ ...signalAdapter(), open: (_, given) => ((wants = given), { translate: () => {} }) })
  expect({ ...wants }).toEqual({ thoughts: false, deltas: false })
  const stops = [rollcall.onDelta(() => {}), rollcall.onTranscript(() => {})]
  expect({ ...wants }).toEqual({ thoughts: true, deltas: true })
  for (const stop of stops) stop()
  expect({ ...wants }).toEqual({ thoughts: false, deltas: false })
})

test("reasoning and deltas reach only those who ask for them, and change no record", () => {
  const { push, rollcall, news } = setup()
  const heard = { items: [], transcript: [], deltas: [] }
  rollcall.onItem(({ item }) => heard.items.push(item.kind))
  rollcall.onTranscript(({ item }) => heard.transcript.push(item.kind))
  rollcall.onDelta((piece) => heard.deltas.push(piece))
  push(register("a"), run("a"))
  news()
  push(think("a", "Hm"), think("a", "Hm"), delta("a", "He"), delta("root", "Mine"), delta("stranger", "?"))
  expect(news()).toEqual([])
  push({ type: "thought", id: "a", item: { kind: "text", id: "p", role: "user", text: "Go" } })
  push(say("a", "Hello"), report("a"), delta("a", "stray"))
  expect(heard).toEqual({
    items: ["text"],
    transcript: ["reasoning", "text", "text"],
    deltas: [{ subagentId: "a", rootId: "root", run: 1, at: 1000, kind: "text", itemId: "m1", text: "He" }],
  })
})
