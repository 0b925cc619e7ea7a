import { once } from "node:events"
import { expect, it } from "vitest"
import { WebSocketServer } from "ws"
import { listening, live, mounted, raw, tree, until } from "./feed-harness.ts"

it("shares a server with the app's own WebSocket and with another feed", async () => {
  const { rollcall } = tree()
  const { server, origin, url, feed } = await mounted(rollcall)
  await mounted(rollcall, { server, path: "/second" })
  await expect(mounted(rollcall, { server })).rejects.toThrow("already has a feed at /rollcall")
  expect(await raw(`${origin}/chat`).closed).toContain("404")
  const chat = new WebSocketServer({ noServer: true })
  server.on("upgrade", (request, socket, head) => {
    if (request.url === "/chat") chat.handleUpgrade(request, socket, head, (opened) => opened.send('"chat"'))
  })
  const { heard } = raw(`${origin}/chat`)
  await Promise.all([live(url), live(`${origin}/second`), until(() => heard.length > 0)])
  expect(heard).toEqual(["chat"])
  await feed.close()
  expect(server.listenerCount("upgrade")).toBe(2)
})

it("takes upgrades from a framework, until it is closed", async () => {
  const { feed } = await mounted(tree().rollcall, { server: undefined })
  const { server, origin } = await listening()
  server.on("upgrade", feed.handleUpgrade)
  await live(`${origin}/anywhere`)
  await feed.close()
  expect(await raw(origin).closed).toContain("503")
})

it.each([
  ["too long", "x".repeat(20_000), 1009],
  ["binary", Buffer.from("{}"), 1003],
  ["not JSON", "{", 1008],
  ["null", "null", 1008],
  ["of an unknown type", '{"type":"x","request":1,"id":"a"}', 1008],
  ["with no id", '{"type":"stop","request":1}', 1008],
])("closes only the client whose message is %s", async (_, message, code) => {
  const { rollcall, spawn } = tree()
  const { url } = await mounted(rollcall)
  const [good, bad] = [await live(url), raw(url)]
  await bad.current()
  bad.socket.send(message)
  expect(await bad.closed).toBe(code)
  spawn("a")
  await until(() => good.ids().length === 1)
  expect(good.count("hello")).toBe(1)
})

it("turns away another version, and takes a place that it never gave as none", async () => {
  const { url } = await mounted(tree().rollcall)
  expect(await raw(`${url}?version=2`).closed).toBe(4400)
  const { stream } = (await live(url)).heard[1]
  for (const seq of ["9", "-1", "x", ""]) {
    const { heard, current } = raw(`${url}?stream=${stream}&seq=${seq}`)
    await current()
    expect(heard.map(({ type }) => type)).toEqual(["hello", "snapshot", "current"])
  }
})

it("bounds the requests that wait for an answer", async () => {
  const { rollcall, spawn, end } = tree(undefined, () => {})
  spawn("a")
  const own = await live((await mounted(rollcall, { limits: { openRequests: 2 } })).url)
  const stops = [own.stop("a"), own.stop("a")]
  await expect(own.items("a")).rejects.toThrow("At most 2 requests")
  end("a", "interrupted")
  await Promise.all(stops)
  expect(await own.items("a")).toEqual({ items: [], dropped: 0 })
})

it("drops a client that stops reading, and the other misses nothing", async () => {
  const { rollcall, spawn } = tree()
  const { url, feed, errors } = await mounted(rollcall, { limits: { bufferedBytes: 1_000_000 } })
  const [good, stalled] = [await live(url), raw(url)]
  await stalled.current()
  stalled.socket.pause()
  for (let n = 0; feed.clients() === 2 && n < 300; n++) {
    for (const id of "abc") spawn(`${id}${n}`, "root", { prompt: "x".repeat(60_000) })
    await until(() => good.ids().length === rollcall.list().length)
  }
  expect(errors).toEqual(["A client of the feed was dropped: more than 1000000 bytes waited for it."])
  expect([good.count("hello"), good.count("snapshot")]).toEqual([1, 1])
})

it("drops a client that answers no ping", async () => {
  const { url, errors } = await mounted(tree().rollcall, { limits: { heartbeatMs: 50 } })
  expect([await raw(url, { autoPong: false }).closed, errors]).toEqual([1006, [expect.stringContaining("ping")]])
})

it("sends a snapshot far larger than the buffer, and then what happened meanwhile", async () => {
  const { rollcall, spawn, end } = tree()
  for (let n = 0; n < 10_000; n++) spawn(`c${n}`)
  const { url, errors, server } = await mounted(rollcall, { limits: { bufferedBytes: 10_000 } })
  server.on("upgrade", () => setImmediate(() => end("c0")))
  const own = await live(url)
  await until(() => own.getState().subagents[0].status === "completed")
  expect([own.ids().length, own.count("hello"), own.count("events"), errors]).toEqual([10_000, 1, 1, []])
})

it("sends a burst that is larger than the buffer as a snapshot, to those who see it", async () => {
  const { rollcall, spawn } = tree()
  const { url, errors } = await mounted(rollcall, { limits: { bufferedBytes: 100_000 } })
  const [all, other] = [await live(url), await live(url, { rootId: "other" })]
  for (let n = 0; n < 5000; n++) spawn(`c${n}`)
  spawn("a", "other")
  await until(() => all.ids().length === 5001 && other.ids().length === 1)
  expect([all.count("hello"), all.count("snapshot"), other.count("snapshot"), errors]).toEqual([1, 2, 1, []])
})

it("closes with the last events, and waits for no stalled client and no `authorize`", async () => {
  const { rollcall, spawn } = tree()
  const authorize = ({ url }) => (url.endsWith("slow") ? new Promise(() => {}) : { roots: "all" })
  const { url, feed, server } = await mounted(rollcall, { authorize })
  const [good, stalled] = [raw(url), raw(url)]
  await Promise.all([good.current(), stalled.current()])
  stalled.socket.pause()
  const undecided = raw(`${url}?slow`)
  await once(server, "upgrade")
  spawn("a")
  await feed.close()
  expect([await good.closed, good.heard.at(-2).type, await undecided.closed]).toEqual([
    1001,
    "events",
    "socket hang up",
  ])
})
