import { describe, expect, it } from "vitest"
import { StopRefused, UnknownId } from "../src/index.ts"
import { ignore, interrupted, provider, spawn } from "./fake-provider.ts"
import {
  active,
  hint,
  idle,
  key,
  linger,
  nextTurn,
  register,
  report,
  root,
  run,
  signalAdapter,
  working,
} from "./harness.ts"

const late = (id) => ({ id, reason: "It did not end in time." })

describe("whom Stop asks", () => {
  it("the root first, then each open descendant once, also under a finished parent", async () => {
    const { push, stop, asked, statuses, rollcall } = provider()
    push(spawn("a"), spawn("done"), spawn("b", "a"), spawn("orphan", "done"), spawn("c", "b"), report("done"))
    const everyone = ["root", "a", "b", "orphan", "c"]
    expect(await stop()).toEqual({ confirmed: everyone, unconfirmed: [], ms: 0 })
    expect(asked).toEqual(everyone)
    expect(statuses()).toMatchObject({ done: "completed", orphan: "interrupted", c: "interrupted" })
    expect(rollcall.isSettled("root")).toBe(true)
  })

  it("admits that it may have missed a thread that works and was never announced", async () => {
    const { push, stop } = provider()
    push(run("early"))
    expect(await stop()).toEqual({ confirmed: ["root"], unconfirmed: [], mayHaveUnseenChildren: true, ms: 0 })
    push(report("early"))
    expect(await stop()).toEqual({ confirmed: [], unconfirmed: [], ms: 0 })
  })

  it("one child's subtree, and neither its parent nor its sibling", async () => {
    const { push, stop, asked, statuses } = provider()
    push(spawn("a"), spawn("b", "a"), spawn("c", "b"), spawn("sibling", "a"))
    expect((await stop("b")).confirmed).toEqual(["b", "c"])
    expect(asked).toEqual(["b", "c"])
    expect(statuses()).toEqual({ a: "running", b: "interrupted", c: "interrupted", sibling: "running" })
  })

  it("nobody under another root, even if they register meanwhile", async () => {
    const { push, stop, asked } = provider({ replies: { a: ignore } })
    push(spawn("a"), root("other"), run("other"), spawn("x", "other"))
    const stopping = stop()
    push(spawn("y", "x"))
    await stopping
    expect(asked).toEqual(["root", "a"])
  })

  it("children that register meanwhile, also in the frame that ends the last one", async () => {
    const a = async (thread) => push([interrupted(thread), ...spawn("b", "a")])
    const { push, stop } = provider({ replies: { a } })
    push(spawn("a"))
    expect(await stop()).toEqual({ confirmed: ["root", "a", "b"], unconfirmed: [], ms: 0 })
  })

  it("a child again for each run that it begins, and a finished one that wakes", async () => {
    const a = async (thread, obey) => (thread.runKey === "t1" ? push([run("a", "t2"), run("z", "t2")]) : obey(thread))
    const { push, stop, asked, statuses } = provider({ replies: { a } })
    push(spawn("z"), report("z"), spawn("a"))
    expect((await stop()).confirmed).toEqual(["root", "a", "z"])
    expect(asked).toEqual(["root", "a", "a", "z"])
    expect(statuses()).toEqual({ a: "interrupted", z: "interrupted" })
  })

  it.each([
    ["is still pending", register("a"), { type: "output", id: "a", run: key("t1"), passive: true }],
    ["is already ending", [register("a"), active("a")], hint("a", "status_patch", "interrupted", { run: key("t1") })],
  ])("not again a child that shows its key, and %s", async (_, before, after) => {
    const { push, stop, asked } = provider({ replies: { a: ignore } })
    push(before)
    const stopping = stop("a")
    push(after)
    await stopping
    expect(asked).toEqual(["a"])
  })

  it("and an answer from a connection that has ended leaves the child with its new one", async () => {
    let answer
    const control = { stop: () => new Promise((resolve) => (answer = resolve)) }
    const { rollcall, connection, push } = provider({ control })
    push(spawn("a"))
    const stopping = rollcall.stop("a")
    connection.end("process_exited")
    await stopping
    const next = rollcall.attach(signalAdapter())
    next.push(run("a", "t2"))
    answer(false)
    await nextTurn()
    next.end("process_exited")
    expect(rollcall.get("a")).toMatchObject({ run: 2, status: "interrupted", cause: "process_exited" })
  })

  it("and does not confirm one that turns out to work for another turn", async () => {
    const { push, stop, statuses } = provider({ replies: { a: ignore } })
    push(register("a"))
    const stopping = stop("root", { scope: "turn" })
    push(run("a", "t1", { rootTurnId: "other" }))
    expect(await stopping).toMatchObject({ confirmed: ["root"], unconfirmed: [{ id: "a" }] })
    expect(statuses()).toEqual({ a: "running" })
  })

  it("a pending child again once it has a run to stop", async () => {
    const a = async (thread, obey) => (thread.runKey === null ? undefined : obey(thread))
    const { push, stop, clock } = provider({ replies: { a } })
    push(register("a"))
    clock.after(500, () => push(run("a")))
    expect(await stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [], ms: 500 })
  })

  it("a root at rest, which is then not listed", async () => {
    const { push, stop, asked } = provider({ replies: { root: ignore } })
    push(spawn("a"), report("root"))
    expect(await stop()).toEqual({ confirmed: ["a"], unconfirmed: [], ms: 0 })
    expect(asked).toEqual(["root", "a"])
  })
})

describe("Stop pressed twice", () => {
  it("at once is one Stop", async () => {
    const { push, rollcall, asked } = provider()
    push(spawn("a"))
    const [first, second] = await Promise.all([rollcall.stop("root"), rollcall.stop("root")])
    expect(second).toBe(first)
    expect(asked).toEqual(["root", "a"])
  })

  it("in a row finds nothing left, and later stops new work", async () => {
    const { push, stop } = provider()
    push(spawn("a"))
    await stop()
    expect(await stop()).toEqual({ confirmed: [], unconfirmed: [], ms: 0 })
    push(run("root", "t2"), run("a", "t2"))
    expect((await stop()).confirmed).toEqual(["root", "a"])
  })

  it("asks the unconfirmed again, and waits for them", async () => {
    const replies = { root: ignore, a: ignore, b: ignore }
    const { push, stop, clock } = provider({ replies })
    push(spawn("a"), spawn("b"))
    await stop()
    replies.a = async (thread) => void clock.after(700, () => push(interrupted(thread)))
    expect(await stop()).toEqual({ confirmed: ["a"], unconfirmed: [late("root"), late("b")], ms: 3000 })
  })

  it("on a child and on its root gives each caller its own list", async () => {
    const { push, rollcall } = provider()
    push(spawn("a"), spawn("b"))
    const results = await Promise.all([rollcall.stop("a"), rollcall.stop("root")])
    expect(results.map(({ confirmed }) => confirmed)).toEqual([["a"], ["root", "a", "b"]])
  })
})

describe("deadlines", () => {
  it("a child that ignores Stop costs 3 s and is unconfirmed, until its report corrects that", async () => {
    const { push, stop, rollcall } = provider({ replies: { a: ignore } })
    push(spawn("a"), spawn("b"))
    expect(await stop()).toEqual({ confirmed: ["root", "b"], unconfirmed: [late("a")], ms: 3000 })
    expect(rollcall.get("a")).toMatchObject({ status: "interrupted", cause: "stop_unconfirmed", inferred: true })
    push(report("a"))
    expect(rollcall.get("a")).toMatchObject({ status: "completed", cause: "reported" })
  })

  it("200 such children cost no more than one", async () => {
    const ids = Array.from({ length: 200 }, (_, index) => `c${index}`)
    const { push, stop } = provider({ replies: Object.fromEntries(ids.map((id) => [id, () => new Promise(() => {})])) })
    push(...ids.map((id) => spawn(id)))
    expect(await stop()).toEqual({ confirmed: ["root"], unconfirmed: ids.map(late), ms: 3000 })
  })

  it("a tree that keeps spawning costs 10 s, and leaves nobody open", async () => {
    const ids = Array.from({ length: 20 }, (_, index) => `c${index}`)
    const { push, stop, clock, rollcall } = provider({ replies: Object.fromEntries(ids.map((id) => [id, ignore])) })
    ids.forEach((id, index) => clock.after(index * 900, () => push(spawn(id))))
    clock.advance(0)
    expect(await stop()).toEqual({ confirmed: ["root"], unconfirmed: ids.slice(0, 12).map(late), ms: 10_000 })
    expect(rollcall.isSettled("root")).toBe(true)
  })

  it("what a parent once said of a child does not confirm its Stop", async () => {
    const { push, stop, rollcall } = provider({ replies: { a: ignore } })
    push(spawn("a"), hint("a", "hearsay", "completed"))
    expect((await stop("a")).unconfirmed).toEqual([late("a")])
    expect(rollcall.get("a")).toMatchObject({ status: "interrupted", cause: "stop_unconfirmed" })
  })
})

describe("stopped work is never `completed`", () => {
  const lingering = [spawn("a"), report("a", "completed", { mayLinger: true }), linger("a")]

  it.each([
    ["leaves the background list", [linger("a", false)], ["a"]],
    ["repeats its report", [linger("a", false), report("a")], ["a"]],
    ["says nothing", [], []],
  ])("a lingering child that %s", async (_, frames, confirmed) => {
    const { push, stop, statuses } = provider({ replies: { a: async () => push(...frames) } })
    push(...lingering)
    expect((await stop("a")).confirmed).toEqual(confirmed)
    expect(statuses()).toEqual({ a: "interrupted" })
  })

  it("a child that begins to linger during the Stop", async () => {
    const { push, stop, clock, statuses } = provider()
    push(...lingering.slice(0, 2))
    clock.after(300, () => push(linger("a")))
    expect(await stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [], ms: 300 })
    expect(statuses()).toEqual({ a: "interrupted" })
  })

  it("a child that only goes idle, unless it had done so before", async () => {
    const { push, stop, statuses } = provider({ replies: { a: async () => push(idle("a")), early: ignore } })
    push(spawn("a"), spawn("early"), idle("early"))
    expect((await stop()).unconfirmed).toEqual([])
    expect(statuses()).toEqual({ a: "interrupted", early: "completed" })
  })
})

describe("one turn", () => {
  const twoTurns = [spawn("old"), report("root"), run("root", "t2"), spawn("new"), spawn("oldest", "old")]

  it("spares what other turns started", async () => {
    const { push, stop, statuses } = provider()
    push(...twoTurns)
    expect((await stop("root", { scope: "turn" })).confirmed).toEqual(["root", "new"])
    expect(statuses()).toEqual({ old: "running", new: "interrupted", oldest: "running" })
  })

  it("an earlier one spares the root's present turn", async () => {
    const { push, stop, asked } = provider({ control: { sparesOtherTurns: () => false } })
    push(...twoTurns)
    await stop("root", { turnId: "t1" })
    expect(asked).toEqual(["old", "oldest"])
  })

  it("lists a root that has gone on to its next turn, and leaves it at work", async () => {
    const { push, stop, clock, connection } = provider({ replies: { a: ignore } })
    push(spawn("a"))
    clock.after(500, () => push(run("root", "t2")))
    expect((await stop("root", { scope: "turn" })).confirmed).toEqual(["root"])
    expect(connection.turn("root").status).toBe("running")
  })

  it("is refused for a child, and where the provider cannot spare the rest", async () => {
    const { push, rollcall, asked } = provider({ control: { sparesOtherTurns: () => false } })
    push(...twoTurns)
    await expect(rollcall.stop("root", { scope: "turn" })).rejects.toThrow(/cannot stop one turn/)
    await expect(rollcall.stop("new", { scope: "turn" })).rejects.toThrow(StopRefused)
    await expect(rollcall.stop("root", { scope: "turns" })).rejects.toThrow(/"tree" or "turn"/)
    expect(asked).toEqual([])
  })

  it.each([
    ["failed", ["new"]],
    ["interrupted", ["new"]],
    ["completed", []],
  ])("stopChildrenOfFailedTurns, when it has %s", async (status, expected) => {
    const { push, asked } = provider({ stopChildrenOfFailedTurns: true })
    push(...twoTurns, root("other"), run("other", "t2"), spawn("x", "other"))
    push(report("root", status, { run: key("t2") }), run("root", "t3"), spawn("next"))
    await nextTurn()
    expect(asked).toEqual(expected)
  })

  it("stopChildrenOfFailedTurns asks nobody twice in a Stop of the tree", async () => {
    const { push, stop, asked } = provider({ stopChildrenOfFailedTurns: true, replies: { a: ignore } })
    push(spawn("a"))
    await stop()
    expect(asked).toEqual(["root", "a"])
  })
})

describe("when asking goes wrong", () => {
  it("with no `request`, Stop is refused and nothing changes", async () => {
    const { rollcall, news } = working()
    await expect(rollcall.stop("root")).rejects.toThrow(/Pass a `request` function/)
    await expect(rollcall.stop("nobody")).rejects.toThrow(UnknownId)
    expect(news()).toEqual([])
    expect(() => rollcall.attach(signalAdapter(), { stopChildrenOfFailedTurns: true })).toThrow(/needs a `request`/)
  })

  it("a control that rejects or throws gives its reason, and harms no other", async () => {
    const b = () => {
      throw new Error("thrown")
    }
    const { push, stop, rollcall } = provider({ replies: { a: () => Promise.reject(new Error("rejected")), b } })
    push(spawn("a"), spawn("b"), spawn("c"))
    const unconfirmed = [
      { id: "a", reason: "rejected" },
      { id: "b", reason: "thrown" },
    ]
    expect(await stop()).toEqual({ confirmed: ["root", "c"], unconfirmed, ms: 3000 })
    expect(rollcall.get("a").error).toBe("rejected")
  })

  it("a child that cannot be asked costs no time, and stays open", async () => {
    const { push, stop, statuses } = provider({ replies: { a: async () => false } })
    push(spawn("a"))
    expect(await stop("a")).toMatchObject({ unconfirmed: [{ id: "a", reason: "Its provider cannot stop it." }], ms: 0 })
    expect(statuses()).toEqual({ a: "running" })
  })

  const lost = { confirmed: [], unconfirmed: [{ id: "a", reason: "Its connection was lost." }] }

  it.each([
    ["an exit confirms", ({ connection }) => connection.end("process_exited"), { confirmed: ["a"], unconfirmed: [] }],
    ["a lost connection does not", ({ connection }) => connection.end("connection_lost"), lost],
    ["nor does close()", ({ rollcall }) => rollcall.close(), lost],
  ])("%s, and ends the wait", async (_, cut, result) => {
    const context = provider({ replies: { a: ignore }, control: { sweep: () => new Promise(() => {}) } })
    context.push(spawn("a"))
    context.clock.after(1200, () => cut(context))
    expect(await context.stop("a")).toEqual({ ...result, ms: 1200 })
  })
})

describe("the sweep", () => {
  it("finds the children that were never announced, and theirs", async () => {
    const hidden = [spawn("b", "a"), spawn("c", "b")]
    const { push, stop } = provider({ control: { sweep: async () => push(...hidden.splice(0, 1)) } })
    push(spawn("a"))
    expect(await stop()).toEqual({ confirmed: ["root", "a", "b", "c"], unconfirmed: [], ms: 0 })
  })

  it("does not wait for a child that ignores Stop", async () => {
    const { push, stop } = provider({ replies: { a: ignore }, control: { sweep: async () => push(spawn("b", "a")) } })
    push(spawn("a"))
    expect(await stop()).toEqual({ confirmed: ["root", "b"], unconfirmed: [late("a")], ms: 3000 })
  })

  it.each([
    ["fails", () => Promise.reject(new Error("no list")), 0, /unannounced children: no list/],
    ["hangs", () => new Promise(() => {}), 2000, /unannounced children: .* in time/],
  ])("that %s is reported, and the Stop ends", async (_, sweep, ms, message) => {
    const { stop, diagnostics } = provider({ control: { sweep } })
    expect(await stop()).toEqual({ confirmed: ["root"], unconfirmed: [], ms })
    expect(diagnostics).toEqual([expect.stringMatching(message)])
  })
})
