import { ListenFailed, serveFeed } from "@agent-rollcall/feed"
import { execFile } from "node:child_process"
import { once } from "node:events"
import { get } from "node:http"
import { promisify } from "node:util"
import { expect, it, onTestFinished } from "vitest"
import { client, live, raw, tree } from "../packages/feed/test/feed-harness.ts"
import { ROOT } from "../scripts/checkout.ts"

async function served(rollcall = tree().rollcall, options = {}) {
  const server = await serveFeed(rollcall, options)
  onTestFinished(server.close)
  return server
}

/** Below the ports that the system hands out, so that no other test is given this one during a restart. */
const servedOnLowPort = (options, port = 21_000) =>
  served(undefined, { ...options, port }).catch((error) =>
    error instanceof ListenFailed && port < 21_100 ? servedOnLowPort(options, port + 1) : Promise.reject(error),
  )

const statusOf = async (url, headers) => (await once(get(url, { headers }), "response"))[0].resume().statusCode

it("serves the page at its URL, with headers that keep it private", async () => {
  const { url, port } = await served()
  expect(url).toMatch(new RegExp(`^http://127\\.0\\.0\\.1:${port}/\\?token=[\\w-]{32}$`))
  const response = await fetch(url)
  expect(await response.text()).toContain("<!doctype html>")
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "content-security-policy": expect.stringContaining("frame-ancestors 'none'"),
  })
})

it("needs its token, Host and Origin, for the page and for the socket", async () => {
  const { url } = await served()
  for (const wrong of [url.split("?")[0], `${url}x`, url.slice(0, -1)]) {
    const { closed, heard } = raw(wrong)
    expect([await statusOf(wrong), await closed, heard]).toEqual([403, 4403, []])
  }
  for (const headers of [{ host: "other.example" }, { origin: "http://other.example" }]) {
    expect([await statusOf(url, headers), await raw(url, { headers }).closed]).toEqual([
      403,
      expect.stringMatching(/403/),
    ])
  }
  expect([await statusOf(url.replace("/?", "//?")), (await fetch(url, { method: "POST" })).status]).toEqual([404, 405])
})

it("keeps a client over a restart with the same token, and refuses it with another", async () => {
  const { rollcall, spawn } = tree()
  const first = await servedOnLowPort({ token: "a b&c" })
  const own = client(first.url)
  await own.is("live")
  await first.close()
  spawn("a")
  const second = await served(rollcall, { port: first.port, token: "a b&c", canStop: true })
  await own.is("live")
  expect((await own.stop("a")).confirmed).toEqual(["a"])
  await second.close()
  await served(rollcall, { port: first.port })
  await own.is("refused")
})

it("records from the call on, before it listens", async () => {
  const { rollcall, spawn, say, end, run } = tree()
  const serving = served(rollcall, { items: true })
  spawn("a")
  say("a", "Hello")
  end("a")
  run("a", "t2")
  const own = await live((await serving).url)
  expect([own.runs("a").length, (await own.items("a")).items.length, own.getState().canStop]).toEqual([2, 1, false])
})

it("says that a port is in use, and lets go of the Rollcall", async () => {
  const { port } = await served()
  const { rollcall } = tree()
  const error = await serveFeed(rollcall, { port, items: true }).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(ListenFailed)
  expect(error).toMatchObject({ code: "EADDRINUSE", message: expect.stringContaining(`Port ${port} is in use`) })
  expect(rollcall.hasItemListeners()).toBe(false)
})

it("leaves no timer or socket once closed", async () => {
  const program = `
    import { createRollcall } from "agent-rollcall"
    import { serveFeed } from "agent-rollcall/feed"
    import { connectFeed } from "agent-rollcall/feed/client"
    import { WebSocket } from "ws"
    const server = await serveFeed(createRollcall())
    const client = connectFeed(server.url, { WebSocket })
    await Promise.all([new Promise(client.subscribe), fetch(server.url)])
    await server.close()
    client.close()
    setTimeout(() => console.log("Still alive:", process.getActiveResourcesInfo()), 3000).unref()`
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], { cwd: ROOT })
  expect(stdout).toBe("")
})
