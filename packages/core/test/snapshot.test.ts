import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { createRollcall, manualClock, InvalidSnapshot } from "../src/index.ts"
import {
  active,
  ask,
  call,
  idle,
  ids,
  key,
  linger,
  register,
  report,
  run,
  setup,
  signalAdapter,
  tokens,
  toolCall,
  working,
} from "./harness.ts"

/** Saved by the first release. It is never regenerated: every later release must read it. */
const version1 = () => JSON.parse(readFileSync(new URL("./fixtures/snapshot-v1.json", import.meta.url), "utf8"))

function restored(snapshot, clock = manualClock(1000)) {
  const rollcall = createRollcall({ clock })
  rollcall.restore(JSON.parse(JSON.stringify(snapshot)))
  return rollcall
}

test("a version 1 snapshot is read, with its early end and its held hint", () => {
  const clock = manualClock(1000)
  const rollcall = restored(version1(), clock)
  rollcall.attach(signalAdapter()).push(register("early"))
  clock.advance(2000)
  expect(rollcall.list()).toMatchObject([
    { id: "done", rootId: "root", name: "Ada", status: "completed", result: "found", usage: tokens(10, 2) },
    { id: "open", parentId: "done", status: "waiting", waitingOn: "approval" },
    { id: "idle", status: "completed", cause: "idle" },
    { id: "early", status: "failed", error: "boom" },
    { id: "hidden", parentId: "early", status: "pending" },
  ])
})

test("saving and restoring at any frame changes no event", () => {
  const frames = [
    report("__proto__", "failed"),
    register("b", "__proto__"),
    run("b"),
    toolCall("b", "c1"),
    register("__proto__"),
    call("b", "m1", tokens(5)),
    call("b", "m1", tokens(5)),
    idle("b"),
    run("b", "t2"),
    ask("b", "r1"),
    report("b", "completed", { mayLinger: true }),
    linger("b"),
    report("b", "failed", { run: key("t1") }),
  ]
  const whole = setup()
  whole.push(...frames)
  whole.connection.end()
  for (const cut of frames.keys()) {
    const { push, rollcall, events } = setup()
    push(...frames.slice(0, cut))
    const next = restored(rollcall.snapshot())
    next.subscribe((event) => events.push(event))
    const connection = next.attach(signalAdapter())
    frames.slice(cut).forEach(connection.push)
    connection.end()
    expect(events).toEqual(whole.events)
  }
})

test("a snapshot does not change when the Rollcall does", () => {
  const { push, rollcall } = working()
  const snapshot = rollcall.snapshot()
  const text = JSON.stringify(snapshot)
  push(toolCall("a", "c1"), report("a"), register("b"))
  expect(JSON.stringify(snapshot)).toBe(text)
})

test("one that subscribed before the restore gets a new view", () => {
  const rollcall = createRollcall()
  const views = []
  rollcall.subscribe(() => {}, { onView: ({ subagents }) => views.push(ids(subagents)) })
  rollcall.restore(version1())
  expect(views).toEqual([[], ["done", "open", "idle"]])
})

test("recover cancels what is open, and applies a held hint", () => {
  const rollcall = restored(version1())
  expect(rollcall.recover()).toMatchObject([
    { id: "open", status: "cancelled", cause: "host_restarted", inferred: true },
    { id: "idle", status: "completed", cause: "idle" },
  ])
  expect([rollcall.recover(), rollcall.isSettled("root")]).toEqual([[], true])
})

test("recover spares a child that a frame has named since", () => {
  const rollcall = restored(version1())
  rollcall.attach(signalAdapter()).push(active("open"))
  expect([ids(rollcall.recover()), rollcall.get("open").status]).toEqual([["idle"], "waiting"])
})

function damaged(change) {
  const snapshot = version1()
  change(snapshot, (id) => snapshot.nodes.find((node) => node.id === id))
  return snapshot
}

test.each([
  [/no version/, null],
  [/Parse the JSON text first/, JSON.stringify(version1())],
  [/version 2.*Upgrade/, { ...version1(), version: 2 }],
  [/seq is missing/, { version: 1 }],
  [/thread\.life\.phase/, damaged((_, node) => (node("open").thread.life.phase = "asleep"))],
  [/scope 9 is missing/, damaged((_, node) => (node("open").scope = 9))],
  [/parent of "open" is missing/, damaged((_, node) => (node("open").parentId = "open"))],
  [/connection of "open" is missing/, damaged((_, node) => (node("open").link = null))],
  [/thread "open" is there twice/, damaged(({ nodes }, node) => nodes.push(node("open")))],
  [/subagent "done" is there twice/, damaged((_, node) => (node("open").shownAs = "done"))],
  [/scope .* is there twice/, damaged(({ scopes }) => scopes.push(scopes[0]))],
])("a bad snapshot is refused, and changes nothing: %s", (message, snapshot) => {
  const rollcall = createRollcall()
  const before = rollcall.snapshot()
  expect(() => rollcall.restore(snapshot)).toThrow(InvalidSnapshot)
  expect(() => rollcall.restore(snapshot)).toThrow(message)
  expect(rollcall.snapshot()).toEqual(before)
  rollcall.restore(version1())
  expect(rollcall.list()).toHaveLength(3)
})

test("a Rollcall in use refuses a snapshot", () => {
  const { rollcall } = working()
  expect(() => rollcall.restore(version1())).toThrow(/before the first `attach`/)
  expect(ids(rollcall.list())).toEqual(["a"])
})

test("what a child did before it was announced outlasts a restore", () => {
  const before = createRollcall()
  before.onItem(() => {})
  const connection = before.attach(signalAdapter())
  connection.declareRoot("root")
  for (const frame of [run("a"), toolCall("a", "call-1")]) connection.push(frame)

  const after = restored(before.snapshot())
  const items = []
  after.onItem(({ subagentId, item }) => items.push([subagentId, item.kind, item.id]))
  after.attach(signalAdapter()).push(register("a"))
  expect(items).toEqual([["a", "tool_call", "call-1"]])
})
