// What a panel needs besides the tree: roots, tasks, transcripts, input, dollars and the guard.

import { createRollcall, InvalidCursor, RequestTimeout, SendRefused, UnknownId } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { interrupted } from "../../packages/core/test/fake-provider.ts"
import { ask, call, register, report, root, run, say, signalAdapter, tokens } from "../../packages/core/test/harness.ts"
import { describeFour } from "./majors.ts"

const shell = (taskId, status = "running", id = "a") => ({ type: "task", id, taskId, kind: "shell", status })
const piece = (id, itemId, text) => ({ type: "delta", id, kind: "text", itemId, text })
const think = (id, text) => ({ type: "thought", id, item: { kind: "reasoning", id: text, text } })
const said = (text) => ({ kind: "text", id: text, role: "assistant", text, run: 1 })
const textsOf = (items) => items.map(({ text }) => text)

describeFour([], (major) => {
  const { Deferred, Effect, Fiber, Option, Schema, Stream, TestClock, Subagents, start } = major
  const caught = (tag, effect) => Effect.catchTag(effect, tag, Effect.succeed)

  /** Runs `body` with the service, and with a connection on which the child "a" is at work. */
  const withChild =
    (body, { send = async () => {}, ...options } = {}) =>
    () =>
      major.runOnTestClock(function* () {
        const subagents = yield* Subagents
        let wants
        const adapter = {
          ...signalAdapter(),
          open: (_, given) => ((wants = given), signalAdapter().open()),
          control: () => ({
            send,
            stop: async (thread) => void push(interrupted(thread)),
            stopTask: async ({ id }) => void push(shell(id, "interrupted")),
          }),
        }
        const { push } = yield* subagents.attach(adapter, { request: async () => {} })
        push([root(), register("a", "root", { takesInput: true }), run("a")])
        yield* body(subagents, push, wants)
      }, Subagents.layerWith(options))

  /** A reader that takes values only when it is asked. Each must go through JSON and back with its Schema. */
  function* reader(stream, schema) {
    const pull = yield* Stream.toPull(stream)
    const json = major.json(schema)
    const held = []
    return (count) =>
      Effect.gen(function* () {
        while (held.length < count) held.push(...(yield* pull))
        const values = held.splice(0, count)
        expect(values.map((value) => Schema.decodeSync(json)(Schema.encodeSync(json)(value)))).toEqual(values)
        return values
      })
  }

  it(
    "roots, tasks and spending are read when their Effects run",
    withChild(
      function* (subagents, push) {
        const [roots, tasks, spending] = [
          subagents.roots(),
          subagents.tasks({ rootId: "root" }),
          subagents.spending("a"),
        ]
        push([shell("s1"), call("a", "m1", tokens(1e6), { model: "big" })])
        expect(yield* roots).toMatchObject([{ id: "root", state: "working", taskCount: 1 }])
        expect(yield* subagents.root("root")).toEqual(Option.some((yield* roots)[0]))
        expect(yield* subagents.root("a")).toEqual(Option.none())
        expect(yield* spending).toMatchObject({ estimatedCostUsd: 2, estimateComplete: false })
        expect(yield* caught("UnknownId", subagents.spending("nobody"))).toBeInstanceOf(UnknownId)
        expect(yield* subagents.stop("s1")).toEqual({ confirmed: ["s1"], unconfirmed: [] })
        expect(yield* tasks).toMatchObject([{ id: "s1", status: "interrupted", stoppedBy: "app" }])
      },
      { prices: { big: { input: 2, output: 8 } } },
    ),
  )

  it(
    "a transcript is read by the page, or as a Stream of every page's items",
    withChild(
      function* ({ transcript, transcriptItems }, push) {
        const texts = Array.from({ length: 1001 }, (_, n) => `line ${n}`)
        push([...texts.map((text) => say("a", text)), report("a"), register("b")])
        const { next, complete } = yield* transcript("a", { limit: 1 })
        expect(complete).toBe(true)
        expect((yield* transcript("a", { after: next, limit: 1 })).items).toEqual([said("line 1")])
        expect(textsOf(yield* Stream.runCollect(transcriptItems("a")))).toEqual(texts)
        expect(yield* caught("InvalidCursor", transcript("b", { after: next }))).toBeInstanceOf(InvalidCursor)
        expect(yield* caught("UnknownId", Stream.runDrain(transcriptItems("nobody")))).toBeInstanceOf(UnknownId)
      },
      { transcripts: true },
    ),
  )

  const lines = Array.from({ length: 1002 }, (_, n) => `line ${n}`)
  const orders = [lines, lines.toReversed()]
  const nextOrder = async () => ({ items: (orders.shift() ?? lines).map(said), isWhole: true })
  it(
    "that Stream gives each item once, though their order changes between two pages",
    withChild(
      function* ({ transcriptItems }) {
        expect(textsOf(yield* Stream.runCollect(transcriptItems("a")))).toEqual(lines)
        expect(orders).toEqual([])
      },
      { transcriptSources: [nextOrder] },
    ),
  )

  const sent = []
  async function send({ id }, text) {
    if (text === "slow") throw new RequestTimeout("Test", "send", 5)
    if (text === "no") throw new Error("It is busy.")
    sent.push(`${id}: ${text}`)
  }

  it(
    "send fails by tag for all that a person or a provider can cause",
    withChild(
      function* (subagents) {
        yield* subagents.send("a", "Go on.")
        for (const [text, reason] of [
          ["no", /It is busy/],
          [" ", /empty/],
          ["x".repeat(11), /limit of 10 bytes/],
        ]) {
          const refusal = yield* caught("SendRefused", subagents.send("a", text))
          expect(refusal).toBeInstanceOf(SendRefused)
          expect(refusal.message).toMatch(reason)
        }
        expect(yield* caught("RequestTimeout", subagents.send("a", "slow"))).toBeInstanceOf(RequestTimeout)
        expect(yield* caught("UnknownId", subagents.send("nobody", "Hello."))).toBeInstanceOf(UnknownId)
        expect(sent).toEqual(["a: Go on."])
      },
      { send, limits: { sendBytes: 10 } },
    ),
  )

  it(
    "app data that is too large is refused, and what was there stays",
    withChild(
      function* ({ setAppData, list }) {
        yield* setAppData("a", { pin: 1 })
        expect((yield* caught("AppDataRefused", setAppData("a", "x".repeat(10)))).message).toMatch(/limit of 10 bytes/)
        expect(yield* caught("UnknownId", setAppData("nobody", null))).toBeInstanceOf(UnknownId)
        expect(yield* list()).toMatchObject([{ appData: { pin: 1 } }])
      },
      { limits: { appDataBytes: 10 } },
    ),
  )

  it(
    "rootChanges and taskChanges give the present, then one root's changes, then that it is forgotten",
    withChild(function* (subagents, push) {
      push([shell("s1"), root("other"), shell("o1", "running", "other")])
      const roots = yield* reader(subagents.rootChanges({ rootId: "root" }), major.RootChange)
      const tasks = yield* reader(subagents.taskChanges({ rootId: "root" }), major.TaskChange)
      expect(yield* roots(1)).toMatchObject([{ type: "view", missedEvents: false, roots: [{ state: "working" }] }])
      expect(yield* tasks(1)).toMatchObject([{ type: "view", missedEvents: false, tasks: [{ id: "s1" }] }])
      for (const frame of [shell("o1", "failed", "other"), ask("a", "q1"), report("a"), shell("s1", "completed")]) {
        push(frame)
      }
      yield* subagents.forget("root")
      expect((yield* roots(4)).map(({ type, root }) => root?.state ?? type)).toEqual([
        "needs_input",
        "monitoring",
        "idle",
        "forgotten",
      ])
      expect(yield* tasks(2)).toMatchObject([
        { type: "task", task: { id: "s1", status: "completed" } },
        { type: "forgotten", rootId: "root" },
      ])
    }),
  )

  it("they give a new view after a restore", () =>
    major.run(function* () {
      const saved = createRollcall()
      saved.attach(signalAdapter()).push([root(), register("a"), shell("s1")])
      const subagents = yield* Subagents
      const roots = yield* reader(subagents.rootChanges(), major.RootChange)
      const tasks = yield* reader(subagents.taskChanges(), major.TaskChange)
      expect([yield* roots(1), yield* tasks(1)]).toMatchObject([[{ roots: [] }], [{ tasks: [] }]])
      yield* subagents.restore(saved.snapshot())
      const nextView = function* (take) {
        const [change] = yield* take(1)
        return change.type === "view" ? change : yield* nextView(take)
      }
      expect(yield* nextView(roots)).toMatchObject({ roots: [{ id: "root" }] })
      expect(yield* nextView(tasks)).toMatchObject({ tasks: [{ id: "s1" }] })
    }, Subagents.layer))

  it(
    "a reader that lags goes on from a new view",
    withChild(
      function* (subagents, push) {
        const roots = yield* reader(subagents.rootChanges(), major.RootChange)
        const tasks = yield* reader(subagents.taskChanges(), major.TaskChange)
        const transcript = yield* reader(subagents.transcriptChanges("a"), major.TranscriptChange)
        for (const take of [roots, tasks, transcript]) yield* take(1)
        for (const name of "wxyz") push([shell(name), say("a", name)])
        const again = { type: "view", missedEvents: true }
        expect(yield* roots(3)).toMatchObject([{ type: "root" }, {}, { ...again, roots: [{ taskCount: 4 }] }])
        expect(yield* tasks(3)).toMatchObject([{ type: "task" }, {}, { ...again, tasks: { length: 4 } }])
        expect(yield* transcript(3)).toMatchObject([{ type: "item" }, {}, { ...again, items: [..."wxyz"].map(said) }])
      },
      { limits: { bufferedEvents: 2 }, transcripts: true },
    ),
  )

  const [asked, answer] = [Deferred.makeUnsafe(), Deferred.makeUnsafe()]
  const slowSource = () => Effect.runPromise(Effect.andThen(Deferred.succeed(asked, null), Deferred.await(answer)))

  it(
    "transcriptChanges misses nothing, and repeats nothing, that is said while its view is read",
    withChild(
      function* (subagents, push) {
        push([say("a", "one"), register("b"), run("b")])
        const take = yield* reader(subagents.transcriptChanges("a", { deltas: true }), major.TranscriptChange)
        const taking = yield* start(take(4))
        yield* Deferred.await(asked)
        push([piece("a", "two", "tw"), say("a", "two"), say("b", "other"), piece("b", "more", "mo")])
        push([piece("a", "three", "thr"), say("a", "three")])
        yield* Deferred.succeed(answer, { items: [said("one"), said("two")], isWhole: true })
        push(think("a", "four"))
        expect(yield* Fiber.join(taking)).toMatchObject([
          { type: "view", items: [said("one"), said("two")], complete: false, incompleteReason: "still_open" },
          { type: "delta", delta: { itemId: "three", text: "thr" } },
          { type: "item", item: said("three") },
          { type: "item", item: { kind: "reasoning", text: "four" } },
        ])
        const unknown = Stream.runDrain(subagents.transcriptChanges("nobody"))
        expect(yield* caught("UnknownId", unknown)).toBeInstanceOf(UnknownId)
      },
      { transcriptSources: [slowSource] },
    ),
  )

  it(
    "an adapter is asked for thoughts and deltas only while a Stream of them runs",
    withChild(function* (subagents, push, wants) {
      const wanted = () => [wants.thoughts, wants.deltas]
      const following = subagents.transcriptChanges("a")
      expect(wanted()).toEqual([false, false])
      const whileRunning = Stream.runCollect(Stream.map(Stream.take(following, 1), wanted))
      expect([yield* whileRunning, wanted()]).toEqual([[[true, false]], [false, false]])

      const events = yield* start(Stream.runCollect(Stream.take(subagents.transcriptEvents, 1)))
      const deltas = yield* start(Stream.runCollect(Stream.take(subagents.deltas, 1)))
      expect(wanted()).toEqual([true, true])
      push([think("a", "hm"), piece("a", "one", "o")])
      expect(yield* Fiber.join(events)).toMatchObject([{ subagentId: "a", item: { kind: "reasoning" } }])
      expect(yield* Fiber.join(deltas)).toMatchObject([{ subagentId: "a", text: "o" }])
      expect(wanted()).toEqual([false, false])
    }),
  )

  it(
    "a guard stops a child that was silent on the TestClock, and guardTrips tells of it",
    withChild(
      function* (subagents) {
        const trips = yield* start(Stream.runCollect(Stream.take(subagents.guardTrips, 1)))
        yield* TestClock.adjust("5 minutes")
        expect(yield* Fiber.join(trips)).toMatchObject([{ cap: "silentMs", action: "stop", at: 300_000 }])
        expect(yield* subagents.settled("a")).toMatchObject([{ status: "interrupted", stoppedBy: "guard" }])
      },
      { guard: { silentMs: 300_000, action: "stop" } },
    ),
  )
})
