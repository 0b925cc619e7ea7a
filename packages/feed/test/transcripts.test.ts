import { createRollcall, manualClock } from "@agent-rollcall/core"
import { describe, expect, it, vi } from "vitest"
import { isLong } from "../../../checks/long.ts"
import { DRAFT_LENGTH } from "../src/client/watch.ts"
import { KEPT_LENGTH, MOST_DRAFTS } from "../src/server/drafts.ts"
import { live, mounted, raw, tree, until, watching } from "./feed-harness.ts"

async function served(feedOptions = {}, options = {}) {
  const all = tree(createRollcall({ clock: manualClock(1000), transcripts: true, ...options }))
  all.spawn("a")
  const feed = await mounted(all.rollcall, { transcripts: true, ...feedOptions })
  return { ...all, ...feed, own: await live(feed.url) }
}

async function allPages(own, limit?) {
  const pages = [await own.transcript("a", { limit })]
  while (pages.at(-1).next) pages.push(await own.transcript("a", { limit, after: pages.at(-1).next }))
  return pages
}

const becomes = (read, expected) => vi.waitFor(() => expect(read()).toEqual(expected), { timeout: 30_000, interval: 5 })

describe("pages", () => {
  it("are those of the Rollcall", async () => {
    const { own, rollcall, say, end } = await served()
    for (const text of "xyz") say("a", text)
    expect(await own.transcript("a")).toMatchObject({ complete: false, incompleteReason: "still_open" })
    end("a")
    expect(await allPages(own, 2)).toEqual(await allPages(rollcall, 2))
    expect(await allPages(own, 2)).toMatchObject([{ complete: true }, { items: [{ text: "z" }], next: null }])
  })

  it.each([
    ["a", { after: "elsewhere" }, "This cursor is not from"],
    ["a", { limit: 0 }, "at least 1, not 0"],
    ["a", { limit: NaN }, "`limit` is a whole number"],
    ["root", {}, "Only a child has a transcript."],
    ["hidden", {}, "No root or subagent"],
  ])("of %s with %o are refused", async (id, options, reason) => {
    const { own, spawn, errors } = await served({ authorize: () => ({ roots: ["root"] }) })
    spawn("hidden", "other")
    await expect(own.transcript(id, options)).rejects.toThrow(reason)
    expect([errors, own.getState().status]).toEqual([[], "live"])
  })

  it("are read again by a watch, if their order changed meanwhile", async () => {
    const lines = Array.from({ length: 1002 }, (_, n) => `${n}`)
    const orders = [lines.slice(1)]
    const said = (id) => ({ kind: "text", id, role: "assistant", text: id, run: 1 })
    const transcriptSources = [async () => ({ items: (orders.shift() ?? lines).map(said), isWhole: true })]
    const { own } = await served({}, { transcripts: false, transcriptSources })
    const a = watching(own, "a")
    await becomes(() => a.texts(), lines)
    expect(a.seen.map(({ incompleteReason }) => incompleteReason).slice(-2)).toEqual(["reordered", "still_open"])
  })

  it("and watches need the app's leave, which `items` is not", async () => {
    const { own, url } = await served({ transcripts: undefined, items: true })
    await expect(own.transcript("a")).rejects.toThrow("needs the option `transcripts`")
    expect(watching(own, "a").now().error).toContain("needs the option `transcripts`")
    const bare = raw(url)
    await bare.current()
    bare.socket.send('{"type":"watch","id":"a"}')
    bare.socket.send('{"type":"transcript","request":1,"id":"a"}')
    await becomes(() => bare.heard.flatMap(({ type, message }) => (message ? type : [])), ["unwatched", "error"])
  })

  it("are short enough that a client is not dropped for asking", async () => {
    const { own, say, end, errors, push } = await served({ limits: { bufferedBytes: 40_000 } })
    const texts = Array.from({ length: 30 }, (_, n) => `${n}`.padEnd(2000))
    for (const text of texts) say("a", text)
    end("a")
    for (const pages of await Promise.all(Array.from({ length: 16 }, () => allPages(own)))) {
      expect(pages.flatMap(({ items }) => items.map(({ text }) => text))).toEqual(texts)
      expect(pages.at(-1).complete).toBe(true)
    }
    expect(errors).toEqual([])

    push({
      type: "output",
      id: "a",
      item: { kind: "tool_result", id: "c", output: "x".repeat(50_000), isError: false },
    })
    say("a", "last")
    expect((await allPages(own)).slice(-2)).toMatchObject([
      { items: [{ output: expect.stringMatching(/x… \[cut\]$/) }], complete: false },
      { items: [{ text: "last" }], complete: false, incompleteReason: "partly_kept" },
    ])
  })
})

describe("with `drafts`, a watch", () => {
  async function draftsOf(own, id) {
    const watch = watching(own, id)
    await watch.current()
    watch.end()
    return watch.drafts()
  }

  it("begins with the text so far, and goes on from there", async () => {
    const { own, spawn, write, say, end, run } = await served({ drafts: true })
    spawn("b")
    write("a", "m", "egan before the feed")
    write("b", "done", "do")
    say("b", "done")
    write("b", "m", "One")
    await until(() => own.ids().includes("b"))
    expect(await draftsOf(own, "a")).toEqual(["…egan before the feed"])
    const b = watching(own, "b")
    write("b", "m", " two")
    await b.current()
    write("b", "m", " three")
    await becomes(b.drafts, ["One two three"])
    b.end()
    end("b")
    run("b", "t2")
    expect(await draftsOf(own, "b")).toEqual([])
  })

  it("is told where the server has let a start go", async () => {
    const { own, spawn, write } = await served({ drafts: true })
    for (const id of "bc") spawn(id)
    await until(() => own.ids().includes("c"))
    write("b", "m", "Lost")
    for (let n = 0; n < MOST_DRAFTS; n++) write("a", `${n}`, "x")
    write("b", "m", "rest")
    write("c", "m", `y${"x".repeat(KEPT_LENGTH)}`)
    expect(await draftsOf(own, "b")).toEqual(["…rest"])
    expect(await draftsOf(own, "c")).toEqual([`…${"x".repeat(KEPT_LENGTH)}`])
  })

  it("needs `transcripts`", () =>
    expect(served({ drafts: true, transcripts: false })).rejects.toThrow("needs `transcripts`"))
})

describe("a watch", () => {
  it("has the past, then drafts that give way to their items, and is complete at the end", async () => {
    const { own, rollcall, say, write, end, run, push } = await served()
    say("a", "before")
    const a = watching(own, "a")
    await a.current()
    const [first] = a.now().items
    write("a", "midway", "dway")
    await becomes(a.drafts, ["…dway"])
    say("a", "midway")
    for (const piece of ["Hel", "lo"]) write("a", "Hello", piece)
    await becomes(a.drafts, ["Hello"])
    say("a", "Hello")
    push({ type: "thought", id: "a", item: { kind: "reasoning", id: "r", text: "Hm." } })
    write("a", "never", "Unfinished")
    end("a")
    await until(() => a.now().complete)
    expect(a.now()).toMatchObject({ items: (await rollcall.transcript("a")).items, drafts: [], incompleteReason: null })
    expect(a.texts()).toEqual(["before", "midway", "Hello", "Hm."])
    expect(a.now().items[0]).toBe(first)

    run("a", "t2")
    write("a", "again", "Ag")
    await becomes(a.drafts, ["Ag"])
    expect(a.now()).toMatchObject({ complete: false, incompleteReason: "still_open" })
  })

  it("keeps what it hears of a child whose transcript nobody keeps, and does not call that whole", async () => {
    const { own, say, end } = await served({}, { transcripts: false })
    say("a", "lost")
    const a = watching(own, "a")
    await a.current()
    say("a", "heard")
    await becomes(a.texts, ["heard"])
    end("a")
    await until(() => own.count("result") === 2)
    await own.items("a")
    expect([a.texts(), a.now().complete]).toEqual([["heard"], false])
  })

  it("keeps only the end of a long output", async () => {
    const { own, push, write } = await served()
    const a = watching(own, "a")
    await a.current()
    push({ type: "output", id: "a", item: { kind: "tool_call", id: "c", name: "shell", input: null } })
    write("a", "c", "first", "tool_result")
    await becomes(a.drafts, ["first"])
    write("a", "c", "x".repeat(DRAFT_LENGTH), "tool_result")
    await becomes(a.drafts, [`…${"x".repeat(DRAFT_LENGTH)}`])
  })

  it("makes the server listen only while there is one, and tells no other client", async () => {
    const { own, url, rollcall, spawn, say, write } = await served({}, { transcripts: false })
    const other = await live(url)
    spawn("b")
    expect(rollcall.hasItemListeners()).toBe(false)
    const both = [watching(own, "a"), watching(own, "a")]
    await both[0].current()
    expect(rollcall.hasItemListeners()).toBe(true)
    both[0].end()
    write("b", "m", "unwatched")
    say("b", "unwatched")
    say("a", "watched")
    await becomes(both[1].texts, ["watched"])
    both[1].end()
    await until(() => !rollcall.hasItemListeners())
    await other.items("a")
    expect(JSON.stringify(own.heard.filter(({ type }) => type === "output"))).not.toContain("unwatched")
    expect(other.count("output") + other.count("watching")).toBe(0)

    await watching(other, "a").current()
    other.close()
    await until(() => !rollcall.hasItemListeners())
  })

  it("never joins the pieces from both sides of a lost connection", async () => {
    const { own, say, write, cut } = await served()
    const a = watching(own, "a")
    await a.current()
    say("a", "one")
    write("a", "two", "A")
    await becomes(a.drafts, ["A"])
    cut()
    say("a", "missed")
    write("a", "two", "B")
    await until(() => own.count("watching") === 2)
    await a.current()
    write("a", "two", "C")
    await becomes(a.drafts, ["…C"])
    expect(a.texts()).toEqual(["one", "missed"])
    expect(a.seen).toContainEqual(expect.objectContaining({ isCurrent: false, items: [a.now().items[0]], drafts: [] }))
  })

  it("is not dropped for being slow, holds little for it, and catches up", async () => {
    const limits = { bufferedBytes: 400_000 }
    const { own, say, write, end, sockets, errors, url } = await served({ limits })
    const quick = await live(url)
    const [a, pace] = [watching(own, "a"), watching(quick, "a")]
    await Promise.all([a.current(), pace.current()])
    sockets[0].cork()
    const texts = Array.from({ length: 25 }, (_, n) => `${n}`)
    for (const text of texts) {
      write("a", text, "x".repeat(30_000))
      say("a", text)
      await until(() => pace.texts().includes(text))
    }
    expect(sockets[0].writableLength).toBeLessThan(limits.bufferedBytes / 2)
    sockets[0].uncork()
    end("a")
    await until(() => a.now().complete)
    expect([a.texts(), errors, own.count("hello"), own.count("watching")]).toEqual([texts, [], 1, 2])
  })

  it("reads again after a burst", async () => {
    const { own, say, write } = await served({ limits: { bufferedBytes: 40_000 } })
    const a = watching(own, "a")
    await a.current()
    write("a", "m", "x".repeat(10_000))
    say("a", "after")
    await becomes(a.texts, ["after"])
    expect([a.drafts(), own.count("output")]).toEqual([[], 0])
  })

  it("ends when its root is taken away, and goes on when it is given back", async () => {
    let isAllowed = true
    const { own, url, say, act } = await served({ authorize: () => ({ roots: () => isAllowed }) })
    const a = watching(own, "a")
    say("a", "seen")
    await becomes(a.texts, ["seen"])
    isAllowed = false
    say("a", "secret")
    act("a", "working")
    await until(() => a.now().error)
    const bare = raw(url)
    await bare.current()
    bare.socket.send('{"type":"watch","id":"a"}')
    await until(() => bare.heard.at(-1).type === "unwatched")
    expect([a.texts(), JSON.stringify([own.heard, bare.heard]).includes("secret")]).toEqual([[], false])
    isAllowed = true
    act("a", "more")
    await becomes(a.texts, ["seen", "secret"])
  })

  it("waits for a child that is not there yet", async () => {
    const { own, spawn, say } = await served()
    const b = watching(own, "b")
    expect(b.now()).toMatchObject({ isCurrent: false, error: 'No subagent has the id "b".' })
    spawn("b")
    say("b", "here")
    await becomes(b.texts, ["here"])
    expect(b.now().error).toBeNull()
  })

  it.each(isLong ? [1, 2, 3, 4, 5, 6] : [1])(
    "shows no hole and no false draft through random work and breaks (seed %i)",
    async (seed) => {
      const random = (n) => (seed = (seed * 48_271) % 2_147_483_647) % n
      const { own, say, write, end, run, cut } = await served({ limits: { bufferedBytes: 8000, resumableEvents: 3 } })
      const a = watching(own, "a")
      const texts = []
      for (let n = 0; n < 40; n++) {
        const pieces = [0, 1, 2].map((piece) => `<${n}.${piece}>`)
        for (const piece of pieces) {
          write("a", pieces.join(""), piece)
          if (random(30) === 0) cut()
          if (random(3) === 0) await new Promise((resolve) => setTimeout(resolve, 15))
        }
        say("a", (texts[n] = pieces.join("")))
        if (random(6) > 0) continue
        end("a")
        run("a", `u${100 + n}`)
      }
      say("a", (texts[40] = "last"))
      end("a")
      await until(() => a.now().complete && a.texts().length === texts.length)
      for (const { items, drafts } of a.seen) {
        expect(items.map(({ text }) => text)).toEqual(texts.slice(0, items.length))
        for (const { itemId, text, mayLackStart } of drafts) {
          expect(mayLackStart ? itemId.includes(text) : itemId.startsWith(text)).toBe(true)
        }
      }
    },
  )
})
