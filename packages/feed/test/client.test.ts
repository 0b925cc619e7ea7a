import { createRollcall } from "@agent-rollcall/core"
import { BLANK_PANEL } from "@agent-rollcall/core/internal"
import { build } from "esbuild"
import { fileURLToPath } from "node:url"
import { gzipSync } from "node:zlib"
import { expect, it, onTestFinished, vi } from "vitest"
import { WebSocketServer } from "ws"
import { connectFeed } from "../src/client/index.ts"
import { client, listening, live, mounted, recordHistory, tree, until, watching } from "./feed-harness.ts"

it("is under 6 KB gzipped, and made of this package's code alone", async () => {
  const absWorkingDir = fileURLToPath(new URL("../src", import.meta.url))
  const options = { bundle: true, minify: true, write: false, metafile: true, format: "esm", platform: "browser" }
  const { outputFiles, metafile } = await build({ ...options, absWorkingDir, entryPoints: ["client/index.ts"] })
  expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(6000)
  expect(Object.keys(metafile.inputs).filter((path) => !/^(client\/|runs|protocol)/.test(path))).toEqual([])
})

it("gets a snapshot, and then a tick's events with one notification", async () => {
  const { rollcall, spawn, end } = tree()
  spawn("a")
  const own = await live((await mounted(rollcall)).url)
  const before = own.getState()
  const listener = vi.fn()
  own.subscribe(listener)
  spawn("b")
  spawn("c")
  end("b")
  await until(() => own.ids().length === 3)
  expect(listener).toHaveBeenCalledOnce()
  expect(own.getState().subagents).toEqual(rollcall.list())
  expect(own.getState().subagents[0]).toBe(before.subagents[0])
  expect(before.subagents).toHaveLength(1)
})

it("keeps its state through heartbeats", async () => {
  const own = await live((await mounted(tree().rollcall, { limits: { heartbeatMs: 300 } })).url)
  const state = own.getState()
  await until(() => own.count("current") > 4)
  expect(own.getState()).toBe(state)
})

it("resumes with no snapshot, and hears of a root forgotten meanwhile", async () => {
  const { rollcall, spawn, end } = tree()
  const { url, cut } = await mounted(rollcall)
  spawn("a", "old")
  end("a")
  const own = await live(url)
  cut()
  rollcall.forget("old")
  spawn("b")
  await until(() => own.count("current") === 2)
  expect([own.count("snapshot"), own.ids(), own.runs("a")]).toEqual([1, ["b"], []])
})

it("gets a snapshot if it is too far behind, and keeps what has not changed", async () => {
  const { rollcall, spawn, act } = tree()
  const { url, cut } = await mounted(rollcall, { limits: { resumableEvents: 3 } })
  spawn("a")
  spawn("b")
  const own = await live(url)
  const [[a], runs] = [own.getState().subagents, own.runs("b")]
  cut()
  for (const activity of "wxyz") act("b", activity)
  await until(() => own.count("current") === 2)
  expect([own.count("snapshot"), own.getState().subagents]).toEqual([2, rollcall.list()])
  expect(own.getState().subagents[0]).toBe(a)
  expect(own.runs("b")).toBe(runs)
})

it("does not resume on a new server, even at the same seq", async () => {
  const [first, second] = [tree(), tree()]
  first.spawn("a")
  second.spawn("b")
  const { feed, server, url } = await mounted(first.rollcall)
  const own = await live(url)
  await feed.close()
  await own.is("reconnecting")
  await expect(own.stop("a")).rejects.toThrow("The feed is reconnecting, not live.")
  await mounted(second.rollcall, { server })
  await own.is("live")
  expect(own.ids()).toEqual(["b"])
})

it("follows a restore", async () => {
  const saved = tree()
  saved.spawn("a")
  const rollcall = createRollcall()
  const own = await live((await mounted(rollcall)).url)
  rollcall.restore(saved.rollcall.snapshot())
  rollcall.recover()
  await until(() => own.getState().subagents[0]?.status === "cancelled")
  expect(own.getState().subagents).toEqual(rollcall.list())
})

it("leaves a link that has gone silent", async () => {
  const { url, sockets } = await mounted(tree().rollcall, { limits: { heartbeatMs: 100 } })
  const own = await live(url)
  // The server's bytes and its close go nowhere, but the socket stays open.
  const destroy = sockets[0].destroy.bind(sockets[0])
  Object.assign(sockets[0], { write: () => true, end: () => {}, destroy: () => {} })
  onTestFinished(() => void destroy())
  await until(() => own.count("hello") === 2)
  expect(sockets[0].destroyed).toBe(false)
})

it("rejects what is unanswered when it closes, and then stays closed", async () => {
  const { rollcall, spawn } = tree(undefined, () => {})
  spawn("a")
  const { url, feed } = await mounted(rollcall)
  const own = await live(url)
  const stopping = own.stop("a")
  own.close()
  await expect(stopping).rejects.toThrow("ended before the answer")
  await until(() => feed.clients() === 0)
  expect(own.getState().status).toBe("closed")
})

it("names what is wrong with its arguments", () => {
  expect(() => client("ftp://127.0.0.1/")).toThrow("not with ftp:")
  vi.stubGlobal("WebSocket", undefined)
  onTestFinished(() => void vi.unstubAllGlobals())
  expect(() => connectFeed("ws://127.0.0.1/")).toThrow("There is no global WebSocket")
})

it.each([1, 2, 3])("ends with the server's records and runs after random work and breaks (seed %i)", async (seed) => {
  const random = (n) => (seed = (seed * 48_271) % 2_147_483_647) % n
  const { rollcall, clock, spawn, run, end, act, wait, unwait } = tree()
  const history = recordHistory(rollcall)
  const { url, cut } = await mounted(rollcall, { limits: { resumableEvents: 12 } })
  const [all, one] = [await live(url), await live(url, { rootId: "r0" })]
  for (let step = 0; step < 600; step++) {
    const n = random(6)
    const [id, rootId] = [`c${n}`, `r${n % 3}`]
    const forget = () => [id, `c${(n + 3) % 6}`].map((each) => end(each)) && rollcall.forget(rootId)
    const actions = [() => spawn(id, rootId), () => run(id, `u${1000 + step}`), () => act(id, `${step}`), forget]
    ;[...actions, end, wait, unwait][random(7)](id)
    clock.advance(random(5))
    if (random(40) === 0) cut()
    if (random(8) === 0) await new Promise((resolve) => setTimeout(resolve, 10))
  }
  spawn("last", "r0")
  await until(() => [all, one].every((own) => own.ids().includes("last")))
  expect(all.getState().subagents).toEqual(rollcall.list())
  expect(one.getState().subagents).toEqual(rollcall.list({ rootId: "r0" }))
  expect(all.ids().map(all.runs)).toEqual(all.ids().map((id) => history.runs(id)))
})

it("sends a server of the first release nothing that it would be closed for, and fills its records", async () => {
  const { rollcall, spawn } = tree()
  spawn("a")
  const released = Object.fromEntries(Object.entries(rollcall.get("a")).filter(([name]) => !(name in BLANK_PANEL)))
  const { server, origin } = await listening()
  const asked = []
  new WebSocketServer({ server }).on("connection", (socket) => {
    const send = (message) => socket.send(JSON.stringify(message))
    send({ type: "hello", version: 1, canStop: true, heartbeatMs: 15_000 })
    send({ type: "snapshot", stream: "s" })
    send({ type: "children", children: [{ subagent: released, runs: [] }] })
    send({ type: "current", seq: 2 })
    socket.on("message", (data) => send({ type: "result", request: asked[asked.push(JSON.parse(data)) - 1].request }))
  })
  const own = await live(origin, { overview: true })
  expect(own.getState()).toMatchObject({ canSend: false, hasTranscripts: false, roots: null, tasks: null })
  expect(own.getState().subagents).toEqual([{ ...rollcall.get("a"), lastActivityAt: null }])
  await expect(own.send("a", "Go.")).rejects.toThrow("may not send")
  await expect(own.transcript("a")).rejects.toThrow("serves no transcripts")
  const a = watching(own, "a")
  expect(a.now().error).toContain("serves no transcripts")
  a.end()
  await own.stop("a")
  expect(asked).toEqual([{ type: "stop", id: "a", request: expect.any(Number) }])
})

it("refuses a relative URL where there is no page", () => {
  expect(() => connectFeed("/rollcall")).toThrow("must be whole")
})
