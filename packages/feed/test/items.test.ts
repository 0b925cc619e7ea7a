import { expect, it } from "vitest"
import { ItemShelves } from "../src/server/items.ts"
import { live, mounted, tree } from "./feed-harness.ts"

const limits = { itemBytes: 100, childItemBytes: 1000, totalItemBytes: 2000 }
const event = (subagentId, item) => ({ subagentId, rootId: "root", run: 1, at: 0, item })
const text = (id, n) => event(id, { kind: "text", id: `${n}`, role: "assistant", text: "x".repeat(90) })
const bytesOf = ({ items }) => items.reduce((sum, item) => sum + JSON.stringify(item).length, 0)

it("cuts and marks long text, input and output, and leaves short ones as they are", () => {
  const items = new ItemShelves({ ...limits, childItemBytes: 2000 })
  const long = "é".repeat(500)
  const loop = {}
  loop.self = loop
  for (const input of [{ path: "a" }, { long }, loop]) items.add(event("a", { kind: "tool_call", input }))
  items.add(event("a", { kind: "tool_result", output: long }))
  items.add(event("a", { kind: "text", text: long }))
  const cut = expect.stringMatching(/^.{20,60}… \[cut\]$/)
  expect(items.of("a").items.map(({ item }) => item.input ?? item.output ?? item.text)).toEqual([
    { path: "a" },
    cut,
    "[cannot be shown as JSON]",
    cut,
    cut,
  ])
})

it("keeps a child's latest, and counts the rest", () => {
  const items = new ItemShelves(limits)
  for (let n = 0; n < 50; n++) items.add(text("a", n))
  const kept = items.of("a")
  expect(bytesOf(kept)).toBeLessThanOrEqual(1000)
  expect([kept.items.length, kept.dropped, kept.items.at(-1).item.id]).toEqual([4, 46, "49"])
})

it("takes from the longest silent child when all is full, and has room again once one is forgotten", () => {
  const items = new ItemShelves(limits)
  const fill = (id) => [0, 1, 2, 3].forEach((n) => items.add(text(id, n)))
  for (const id of "abc") fill(id)
  expect([..."abc"].map((id) => items.of(id).dropped)).toEqual([2, 0, 0])
  items.forget("c")
  fill("d")
  expect([..."abd"].map((id) => items.of(id).dropped)).toEqual([2, 0, 0])
})

it("listens for items only if asked, and only while open", async () => {
  const { rollcall, spawn, say } = tree()
  const plain = await mounted(rollcall)
  expect(rollcall.hasItemListeners()).toBe(false)
  const { feed, url } = await mounted(rollcall, { items: true })
  spawn("a")
  say("a", "Hello")
  expect(await (await live(url)).items("a")).toMatchObject({ items: [{ item: { text: "Hello" } }], dropped: 0 })
  expect(await (await live(plain.url)).items("a")).toEqual({ items: [], dropped: 0 })
  await feed.close()
  expect(rollcall.hasItemListeners()).toBe(false)
})
