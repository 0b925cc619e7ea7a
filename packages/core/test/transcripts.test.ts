import { expect, test } from "vitest"
import { InvalidCursor, UnknownId } from "../src/index.ts"
import { ask, key, register, report, root, run, say, toolCall, toolResult } from "./harness.ts"
import { panel, restored, think } from "./panel.ts"

const text = (words, run = 1) => ({ kind: "text", id: words, role: "assistant", text: words, run })
const idsIn = ({ items }) => items.map(({ id }) => id)
const numbers = (count) => Array.from({ length: count }, (_, n) => `${n}`)

function talking(words, options = {}) {
  const context = panel({ transcripts: true, ...options })
  context.push(register("a"), run("a"), ...words.map((each) => say("a", each)))
  return context
}

test("a transcript has every kind of item once, with its run, and is the same after a restore", async () => {
  const { rollcall, push } = panel({ transcripts: true })
  const plan = { kind: "plan", id: "p", text: null, steps: [{ text: "Look", status: "pending" }] }
  const frames = [
    run("a"),
    think("a", "Hm"),
    { type: "thought", id: "a", item: plan },
    toolCall("a", "c"),
    ask("a", "r"),
  ]
  push(...frames, register("a"), ...frames, toolResult("a", "c"), report("a"), run("a", "t2"))
  push(say("a", "Late", { run: key("t1") }), say("a", "Again"))
  expect(await rollcall.transcript("a")).toMatchObject({ complete: false, incompleteReason: "still_open" })
  push(report("a"))
  const page = await rollcall.transcript("a")
  expect(page).toEqual({
    items: [
      { kind: "reasoning", id: "Hm", text: "Hm", run: 1 },
      { ...plan, run: 1 },
      { kind: "tool_call", id: "c", name: "shell", input: {}, run: 1 },
      { kind: "tool_result", id: "c", output: "ok", isError: false, run: 1 },
      text("Late"),
      text("Again", 2),
    ],
    next: null,
    complete: true,
    incompleteReason: null,
  })
  expect(await restored(rollcall, { transcripts: true }).transcript("a")).toEqual(page)
})

test("a run that begins between two pages of a whole transcript shows in the second", async () => {
  const { rollcall, push } = talking(["1", "2"])
  push(report("a"))
  const first = await rollcall.transcript("a", { limit: 1 })
  push(run("a", "t2"), say("a", "3"))
  expect(await rollcall.transcript("a", { after: first.next })).toMatchObject({
    items: [text("2"), text("3", 2)],
    complete: false,
    incompleteReason: "still_open",
  })
})

test("pages follow on with no gap while the child talks, and a cursor outlasts a restart", async () => {
  const { rollcall, push } = talking(["1", "2", "3"])
  const first = await rollcall.transcript("a", { limit: 2 })
  push(say("a", "4"), say("a", "5"), report("a"))
  const second = await rollcall.transcript("a", { after: first.next, limit: 2 })
  const third = await restored(rollcall, { transcripts: true }).transcript("a", { after: second.next })
  expect([first, second, third].map(idsIn)).toEqual([["1", "2"], ["3", "4"], ["5"]])
  expect(third).toMatchObject({ next: null, complete: true })
})

/** Reads all the pages of an ended child, whose source has the `later` order from the second page on. */
async function pagesOver(first, later, limit) {
  let order = first
  const transcriptSources = [async () => ({ items: order.map((id) => text(id)), isWhole: true })]
  const { rollcall, push } = talking([], { transcripts: false, transcriptSources })
  push(report("a"))
  const pages = [await rollcall.transcript("a", { limit })]
  order = later
  const again = restored(rollcall, { transcriptSources })
  while (pages.at(-1).next !== null) pages.push(await again.transcript("a", { after: pages.at(-1).next, limit }))
  return { ids: pages.flatMap(idsIn), last: pages.at(-1) }
}

const ordersOf = (ids) =>
  ids.length === 0
    ? [[]]
    : ids.flatMap((id) => ordersOf(ids.filter((each) => each !== id)).map((rest) => [id, ...rest]))

test("whatever order its source changes to, a last page is complete only if each item was given once", async () => {
  const all = numbers(4)
  for (const later of ordersOf(all)) {
    for (const [first, limit] of [
      [all, 1],
      [all, 2],
      [all, 3],
      [all.slice(1), 2],
    ]) {
      const { ids, last } = await pagesOver(first, later, limit)
      const reason = ids.toSorted().join() === all.join() ? null : "reordered"
      expect(last, `${first} then ${later}`).toMatchObject({ complete: reason === null, incompleteReason: reason })
    }
  }
})

test("a cursor goes on exactly if only the items before it, or those after it, have changed places", async () => {
  const { ids } = await pagesOver(["0", "1", "2", "3"], ["1", "0", "3", "2"], 2)
  expect(ids).toEqual(["0", "1", "3", "2"])
})

test("a child with more items than a thread remembers is whole", async () => {
  const { rollcall, push } = talking(numbers(30), { limits: { rememberedIds: 4 } })
  push(say("a", "0"), report("a"))
  expect(await rollcall.transcript("a")).toMatchObject({ items: numbers(30).map((id) => ({ id })), complete: true })
})

test("past its size a transcript keeps its latest items, says so, and an old cursor goes on from those", async () => {
  const { rollcall, push } = talking(["first", "second"], { limits: { transcriptBytes: 400 } })
  const { next } = await rollcall.transcript("a", { limit: 1 })
  push(...numbers(20).map((each) => say("a", each)), report("a"))
  const page = await rollcall.transcript("a", { after: next })
  expect(page).toMatchObject({ complete: false, incompleteReason: "partly_kept" })
  expect(idsIn(page)).toEqual(numbers(20).slice(-6))
})

test.each(["x", "€", "\u0001"])("one huge item of %j is cut, and does not push the others out", async (character) => {
  const { rollcall, push } = talking(["first"], { limits: { transcriptBytes: 4000 } })
  push({ type: "output", id: "a", item: { ...text(character.repeat(9000)), id: "huge" } }, report("a"))
  const { items, complete } = await rollcall.transcript("a")
  expect(items).toMatchObject([{ id: "first" }, { id: "huge", text: expect.stringContaining("[cut]") }])
  expect(Buffer.byteLength(JSON.stringify(items[1]))).toBeLessThanOrEqual(1000)
  expect(complete).toBe(false)
})

test("past the size for all, the transcript that has been quiet longest goes", async () => {
  const { rollcall, push } = talking(["1"], { limits: { allTranscriptsBytes: 300 } })
  push(register("b"), run("b"), say("b", "2"), say("a", "3"), register("c"), run("c"), say("c", "4"), say("c", "5"))
  expect(await rollcall.transcript("b")).toMatchObject({ items: [], incompleteReason: "not_kept" })
  expect(idsIn(await rollcall.transcript("c"))).toEqual(["4", "5"])
})

test.each([
  ["its adapter missed something", ({ push }) => push({ type: "unheard", id: "a" }, report("a")), "partly_reported"],
  ["a frame was torn", ({ push }) => push('{"type":"outp', report("a")), "partly_reported"],
  ["its adapter threw", ({ push }) => push({ type: "nonsense" }, report("a")), "partly_reported"],
  ["its provider printed a notice", ({ push }) => push("Update available", report("a")), null],
  ["its connection was lost", ({ connection }) => connection.end(), "end_not_seen"],
  ["its process exited", ({ connection }) => connection.end("process_exited"), "end_not_seen"],
  [
    "it ended while its connection was away",
    ({ connection, connect }) => (connection.end(), connect().push([root(), report("a")])),
    "partly_reported",
  ],
])("when %s, the gap is %s", async (_, happen, gap) => {
  const context = talking(["1"])
  happen(context)
  expect(await context.rollcall.transcript("a")).toMatchObject({ items: [text("1")], incompleteReason: gap })
})

test("a child whose words never came has no whole transcript", async () => {
  const { rollcall, push } = talking([])
  push(register("b"), run("b"), report("b"), toolCall("a", "c"), report("a", "completed", { result: "Done" }))
  for (const id of ["a", "b"]) expect((await rollcall.transcript(id)).incompleteReason).toBe("partly_reported")
})

test("what a host did not keep is missed by the next one", async () => {
  const { rollcall, push } = talking(["1"], { transcripts: false })
  push(report("a"))
  expect(await rollcall.transcript("a")).toEqual({
    items: [],
    next: null,
    complete: false,
    incompleteReason: "not_kept",
  })
  expect(JSON.stringify(rollcall.snapshot())).not.toContain("transcript")
  expect((await restored(rollcall, { transcripts: true }).transcript("a")).complete).toBe(false)
})

test("the provider is asked only for what was not kept, once for all pages, and then the saved file", async () => {
  const asked = []
  const source = (name) => async (child) => (
    asked.push([name, child]),
    { items: [text("1"), text("2")], isWhole: true }
  )
  const places = { control: { transcript: source("provider") }, attach: { transcriptSource: source("file") } }
  const kept = talking(["1", "2"], places)
  await kept.rollcall.transcript("a")
  expect(asked).toEqual([])

  const { rollcall, push, connection } = talking(["1", "2"], { ...places, transcripts: false })
  push(report("a"))
  const { next } = await rollcall.transcript("a", { limit: 1 })
  expect(await rollcall.transcript("a", { after: next })).toMatchObject({ items: [text("2")], complete: true })
  connection.end()
  expect((await rollcall.transcript("a")).complete).toBe(true)
  expect(asked).toMatchObject([
    ["provider", { id: "a" }],
    ["file", { provider: "test", threadId: "a", rootThreadId: "root" }],
  ])
})

test("a place that fails is told of, and one that has less than was seen is not called whole", async () => {
  const transcriptSources = [
    () => Promise.reject(new Error("Disk on fire")),
    async () => undefined,
    async () => ({ items: [text("1")], isWhole: true }),
  ]
  const { rollcall, push, diagnostics } = talking(["1", "2"], { transcripts: false, transcriptSources })
  push(report("a"))
  expect(await rollcall.transcript("a")).toMatchObject({ items: [text("1")], incompleteReason: "partly_reported" })
  expect(diagnostics).toMatchObject([{ code: "request_failed", message: expect.stringContaining("Disk on fire") }])
})

test.each([
  [[text("The answer")], false, true],
  [[text("Let me look")], false, false],
  [[{ kind: "tool_call", id: "c", name: "shell", input: {}, run: 1 }], false, false],
  [[{ kind: "tool_call", id: "c", name: "handback", input: {}, run: 1 }], true, true],
])("a file with %j, which shows an end (%s), is whole: %s", async (items, hasEnded, complete) => {
  const transcriptSources = [async () => ({ items, isWhole: true, hasEnded })]
  const { rollcall, push } = talking([], { transcripts: false, transcriptSources })
  push(report("a", "completed", { result: "The  answer." }))
  expect(await rollcall.transcript("a")).toMatchObject({ items, complete })
})

test("a place that lacks the plan which was seen live is not whole", async () => {
  const transcriptSources = [async () => ({ items: [text("1")], isWhole: true })]
  const { rollcall, push } = talking(["1"], { transcripts: false, transcriptSources })
  push({ type: "thought", id: "a", item: { kind: "plan", id: "p", text: null, steps: [] } }, report("a"))
  expect((await rollcall.transcript("a")).incompleteReason).toBe("partly_reported")
})

test("a wrong id, cursor or limit is refused", async () => {
  const { rollcall, push } = talking(["1", "2"])
  push(register("b"), run("b"), say("b", "1"), say("b", "2"), report("a"))
  const { next } = await rollcall.transcript("b", { limit: 1 })
  const { next: ofNamesake } = await talking(["x", "y"]).rollcall.transcript("a", { limit: 1 })
  for (const after of [next, ofNamesake, "", "nonsense", 3]) {
    await expect(rollcall.transcript("a", { after })).rejects.toThrow(InvalidCursor)
  }
  for (const limit of [0, -1, 1.5, "2"]) await expect(rollcall.transcript("a", { limit })).rejects.toThrow(RangeError)
  await expect(rollcall.transcript("a", { limit: "2" })).rejects.toThrow('not "2"')
  await expect(rollcall.transcript("a", { cursor: undefined })).rejects.toThrow("as `after`")
  await expect(rollcall.transcript("nobody")).rejects.toThrow(UnknownId)
  await expect(rollcall.transcript("root")).rejects.toThrow("is a root")
})
