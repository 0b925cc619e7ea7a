import { createRollcall, RequestTimeout } from "@agent-rollcall/core"
import { expect, it, onTestFinished } from "vitest"
import { serveFeed } from "../src/server/serve.ts"
import { client, live, mounted, raw, tree, until } from "./feed-harness.ts"

const SENDER = { authorize: () => ({ roots: ["root"], canSend: true }) }

function steerable(rollcall?) {
  const all = tree(rollcall)
  all.spawn("a", "root", { takesInput: true })
  all.task("a", "shell")
  return all
}

it("needs the token and a leave of its own, which a leave to stop is not", async () => {
  const { rollcall, sent } = steerable()
  const [stopping, sending] = [
    await serveFeed(rollcall, { canStop: true }),
    await serveFeed(rollcall, { canSend: true }),
  ]
  onTestFinished(async () => void (await Promise.all([stopping.close(), sending.close()])))
  await expect((await live(stopping.url)).send("a", "Go.")).rejects.toMatchObject({ name: "SendRefused" })
  const bare = raw(stopping.url)
  await bare.current()
  bare.socket.send(JSON.stringify({ type: "send", request: 1, id: "a", text: "Go." }))
  expect(await until(() => bare.heard.find(({ request }) => request))).toMatchObject({
    message: "This client may not send anything.",
  })
  await client(sending.url.replace("token=", "token=x")).is("refused")
  expect(sent).toEqual([])

  const own = await live(sending.url)
  await own.send("a", "Go.")
  expect(sent).toEqual([["a", "Go."]])
  await expect(own.stop("a")).rejects.toThrow("may not stop")
})

it("shows in `can` only what the client has leave for, also when a reconnect changes that", async () => {
  const { rollcall } = steerable()
  let leave = { canStop: true }
  const { url, cut } = await mounted(rollcall, { authorize: () => ({ roots: "all", ...leave }) })
  const own = await live(url, { overview: true })
  const abilities = () => [own.getState().subagents[0].can, own.getState().tasks[0].can]
  expect(abilities()).toEqual([
    { stop: true, send: false },
    { stop: true, send: false },
  ])
  leave = { canSend: true }
  cut()
  await until(() => own.count("current") === 2)
  expect(own.count("snapshot")).toBe(1)
  expect(abilities()).toEqual([
    { stop: false, send: true },
    { stop: false, send: false },
  ])
})

it.each([
  ["a", "refuse", "SendRefused", "It is busy."],
  ["a", " ", "SendRefused", "The text is empty."],
  ["a", "x".repeat(101), "SendRefused", "limit of 100 bytes"],
  ["a", "é".repeat(9000), "RangeError", "the feed's limit of 16384 bytes"],
  ["root", "Go.", "SendRefused", "is a root"],
  ["shell", "Go.", "SendRefused", "is a background task"],
  ["hidden", "Go.", "UnknownId", "No root or subagent"],
  ["nobody", "Go.", "UnknownId", "No root or subagent"],
])("refuses with the reason, and stays connected (%#)", async (id, text, name, reason) => {
  const { rollcall, spawn, sent } = steerable(createRollcall({ limits: { sendBytes: 100 } }))
  spawn("hidden", "other", { takesInput: true })
  const { url, errors } = await mounted(rollcall, SENDER)
  const own = await live(url)
  await expect(own.send(id, text)).rejects.toMatchObject({ name, message: expect.stringContaining(reason) })
  await own.send("a", "Then this.")
  expect([sent, errors, own.count("hello")]).toEqual([[["a", "Then this."]], [], 1])
})

it("says so when nobody knows whether the text was taken", async () => {
  const send = () => Promise.reject(new RequestTimeout("test", "steer", 5))
  const { url, errors } = await mounted({ ...steerable().rollcall, send }, SENDER)
  await expect((await live(url)).send("a", "Go.")).rejects.toThrow("may or may not have the text")
  expect(errors).toEqual([expect.stringContaining("did not answer steer")])
})
