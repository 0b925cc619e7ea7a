// The end of a feed, and of a store's host.

import { expect, it, onTestFinished } from "vitest"
import { serveFeed } from "../src/index.ts"
import { live, mounted, tree, until } from "./feed-harness.ts"

it("tells a close from a lost link, and is live again with the next server", async () => {
  const { rollcall, spawn, end } = tree()
  const first = await serveFeed(rollcall, { token: "t" })
  const own = await live(first.url, { overview: true })
  spawn("a")
  end("a")
  await first.close()
  await own.is("reconnecting")
  expect(own.getState()).toMatchObject({
    hasEnded: true,
    subagents: [{ cause: "reported" }],
    roots: [{ openCount: 0 }],
  })
  onTestFinished((await serveFeed(rollcall, { token: "t", port: first.port })).close)
  await own.is("live")
  expect(own.getState().hasEnded).toBe(false)

  const { url, cut } = await mounted(rollcall)
  const other = await live(url, { maxRetryMs: 5000 })
  cut()
  await other.is("reconnecting")
  expect(other.getState().hasEnded).toBe(false)
})

it("answers the Stop that ended the work before it closes", async () => {
  const own = tree(undefined, (id) => {
    void feed.close()
    setTimeout(own.end, 50, id, "interrupted")
  })
  own.spawn("a")
  const { feed, url } = await mounted(own.rollcall)
  const client = await live(url)
  expect(await client.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
  await until(() => client.getState().hasEnded)
  expect(client.getState().subagents).toMatchObject([{ status: "interrupted" }])
})

it("sends the whole of a last snapshot before it closes", async () => {
  const { rollcall, spawn } = tree()
  const { feed, url } = await mounted(rollcall, { limits: { bufferedBytes: 100_000 } })
  const own = await live(url)
  for (let n = 0; n < 1000; n++) spawn(`c${n}`)
  await feed.close()
  await own.is("reconnecting")
  expect([own.count("snapshot"), own.ids().length, own.getState().hasEnded]).toEqual([2, 1000, true])
})

it("tells each client which of its roots have lost their host, until that is over", async () => {
  const gone = (rootId) => ({ rootId, lastSeenAt: 7 })
  let hostless = [gone("mine"), gone("hidden")]
  const store = {
    view: async () => ({ seq: 0, subagents: [] }),
    async *log() {},
    follow: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
    hostless: async () => hostless,
  }
  const { url } = await mounted(store, { authorize: () => ({ roots: ["mine", "later"] }) })
  const own = await live(url, { overview: true })
  expect(own.getState().hostless).toEqual([gone("mine")])
  hostless = [gone("later")]
  await until(() => own.getState().hostless[0]?.rootId === "later")
  expect(own.getState().hostless).toEqual([gone("later")])
})
