import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { live, mounted, tree, until } from "./feed-harness.ts"

const NOTHING = { ids: [], partial: [], complete: true }
const keeping = () => tree(createRollcall({ transcripts: true }))

async function served(own, options = { transcripts: true }, source = own.rollcall) {
  const feed = await mounted(source, options)
  return { ...feed, ...own, own: await live(feed.url) }
}

async function saying(words, options?, kept = keeping()) {
  const all = await served(kept, options)
  for (const [id, texts] of Object.entries(words)) {
    all.spawn(id, id === "hidden" ? "other" : "root")
    for (const text of texts) all.say(id, text)
  }
  return all
}

it.each([{ transcripts: true }, { items: true }])(
  "finds every word, in any case and item, with %j",
  async (options) => {
    const { own, push } = await saying({ a: ["The NEEDLE", "a (hay.stack"], b: ["needles"], c: ["hay-stack"] }, options)
    const input = { file: ['C:\\src\\"x"', 42] }
    push({ type: "output", id: "c", item: { kind: "tool_call", id: "call", name: "Read", input } })
    const partial = [{ id: "b", words: ["needle"] }]
    expect(await own.search(" needle  (HAY.stack")).toEqual({ ids: ["a"], partial, complete: true })
    expect(await own.search('read \\src\\"x 42')).toEqual({ ...NOTHING, ids: ["c"] })
    expect(await own.search("assistant")).toEqual(NOTHING)
  },
)

it("finds nothing, and says that it did not look, on a feed with neither items nor transcripts", async () => {
  const { own } = await saying({ a: ["needle"] }, {})
  expect(await own.search("needle")).toEqual({ ...NOTHING, complete: false })
})

it("tells nothing of a hidden root, also if it is hidden while the search reads", async () => {
  const kept = keeping()
  let [isHidden, hidesOnRead] = [true, false]
  const read = []
  const transcript = (id, options) => (read.push(id), (isHidden ||= hidesOnRead), kept.rollcall.transcript(id, options))
  const authorize = () => ({ roots: (rootId) => rootId === "root" || !isHidden })
  const { own } = await saying(
    { a: ["needle"], hidden: ["needle"] },
    { transcripts: true, authorize },
    { ...kept, rollcall: { ...kept.rollcall, transcript } },
  )
  expect([(await own.search("needle")).ids, read]).toEqual([["a"], ["a"]])
  isHidden = false
  expect((await own.search("needle")).ids).toEqual(["hidden", "a"])
  hidesOnRead = true
  expect((await own.search("needle")).ids).toEqual(["a"])
})

it.each([
  ["a transcript that is not kept", { transcripts: true }],
  ["an item that was cut", { items: true, limits: { itemBytes: 10 } }],
  ["an item that was let go", { items: true, limits: { childItemBytes: 50 } }],
])("is not complete with %s", async (_, options) => {
  const { own } = await saying({ a: [`${"hay ".repeat(20)}needle`] }, options, tree())
  expect(await own.search("needle")).toEqual({ ...NOTHING, complete: false })
})

it("is not complete if a child spoke before the feed listened", async () => {
  const early = tree()
  early.spawn("a")
  early.say("a", "needle")
  expect(await (await served(early, { items: true })).own.search("needle")).toEqual({ ...NOTHING, complete: false })
})

it("reads on past the first page", async () => {
  const { own } = await saying({ a: [...Array.from({ length: 1200 }, (_, n) => `hay ${n}`), "needle"] })
  expect(await own.search("needle")).toEqual({ ...NOTHING, ids: ["a"] })
})

async function withSource(transcriptOf, limits = {}) {
  const kept = keeping()
  const transcript = (id, options) => transcriptOf(id) ?? kept.rollcall.transcript(id, options)
  const words = { a: ["needle"], slow: ["hay"], z: ["needle"] }
  return saying(words, { transcripts: true, limits }, { ...kept, rollcall: { ...kept.rollcall, transcript } })
}

it("answers with what it has when its time is up", async () => {
  const { own } = await withSource((id) => (id === "slow" ? new Promise(() => {}) : undefined), { searchMs: 300 })
  expect(await own.search("needle")).toEqual({ ids: ["z"], partial: [], complete: false })
})

it("is cut short by the next search, which reads only once the source is free", async () => {
  const reads = []
  let fail
  const { own } = await withSource((id) => (reads.push(id) === 2 ? new Promise((_, no) => (fail = no)) : undefined))
  const first = own.search("needle")
  await until(() => fail)
  const second = own.search("hay")
  expect([await first, reads]).toEqual([{ ids: ["z"], partial: [], complete: false }, ["z", "slow"]])
  fail(new Error("Too late."))
  expect(await second).toEqual({ ...NOTHING, ids: ["slow"] })
  expect(reads).toEqual(["z", "slow", "z", "slow", "a"])
})

it("goes on past transcripts that cannot be read, and reports that once", async () => {
  const { own, errors } = await withSource((id) => (id === "a" ? undefined : Promise.reject(new Error("Gone."))))
  expect([await own.search("needle"), errors]).toEqual([{ ids: ["a"], partial: [], complete: false }, ["Gone."]])
})

it("lets other requests through while it reads thousands of children, and keeps its answer small", async () => {
  const words = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`c${n}`, [`${"hay ".repeat(200)}needle`]]))
  const { own } = await saying(words, { transcripts: true, limits: { bufferedBytes: 40_000, searchMs: 60_000 } })
  await until(() => own.ids().length === 3000)
  const search = own.search("needle")
  expect(await Promise.race([search, own.items("c0")])).toEqual({ items: [], dropped: 0 })
  const { ids, complete } = await search
  expect([ids[0], ids.length, complete]).toEqual(["c2999", 1250, false])
})

it("refuses a search that is too long", async () => {
  const { own } = await saying({})
  await expect(own.search("x".repeat(1001))).rejects.toThrow("at most 32 words and 1000 characters")
  await expect(own.search(Array.from({ length: 33 }, (_, n) => n).join(" "))).rejects.toThrow("at most 32 words")
})
