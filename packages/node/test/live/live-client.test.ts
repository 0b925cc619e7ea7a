import { fileURLToPath } from "node:url"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { ConnectionClosed, createRollcall, manualClock, UnknownId } from "@agent-rollcall/core"
import { createLiveClient } from "../../src/adapter.ts"

const adapter = {
  name: "fake",
  detect: () => true,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
}
const AGENT = { bin: process.execPath, args: [fileURLToPath(new URL("header-agent.mjs", import.meta.url))], env: {} }

function setUp(protocol = {}, options = {}, settings = {}) {
  const rollcall = createRollcall(settings)
  const diagnostics = []
  rollcall.onDiagnostic(({ code, message }) => diagnostics.push(`${code}: ${message}`))
  const live = createLiveClient(rollcall, options, { adapter, ...protocol })
  onTestFinished(live.close)
  return { live, diagnostics }
}

describe("a process behind Content-Length headers", () => {
  const framing = "content-length"

  it("is asked and answers, a byte at a time, and is gone after the close", async () => {
    const { live, diagnostics } = setUp({ framing })
    const pid = await live.spawn(AGENT)
    const texts = ["naïve 🙂", "two\r\n\r\nlines"]
    expect(await Promise.all(texts.map((text) => live.rpc.request("echo", [text])))).toEqual(
      texts.map((text) => [text]),
    )
    await live.close()
    expect((await live.closed).exit).toMatchObject({ code: 0, wasClosed: true })
    expect(() => process.kill(pid, 0)).toThrow("ESRCH")
    expect(diagnostics).toEqual([])
  })

  it("is still heard after a bad header and after a message past the limit", async () => {
    const { live, diagnostics } = setUp({ framing }, {}, { limits: { lineBytes: 2000 } })
    await live.spawn(AGENT)
    for (const text of ["Content-Length: many\r\n\r\n{}", "Content-Length: 2001\r\n\r\n{"])
      expect(await live.rpc.request("print", { text })).toEqual({ text })
    expect(diagnostics).toEqual([
      expect.stringMatching(/^invalid_frame: This Content-Length is not a whole number/),
      expect.stringMatching(/^line_too_long: This message of 2001 bytes is over the limit of 2000/),
    ])
  })

  it("has the protocol's secrets masked in its errors", async () => {
    const { live } = setUp({ framing, secrets: { API_TOKEN: "opensesame" } })
    await live.spawn(AGENT)
    await expect(live.rpc.request("fail", { key: "opensesame" })).rejects.toThrow("Bad key [masked].")
  })

  it("is not left running by a close that comes while it starts", async () => {
    const { live } = setUp({ framing })
    const starting = live.spawn(AGENT)
    await live.close()
    await expect(starting).rejects.toBeInstanceOf(ConnectionClosed)
  })
})

it("runs the hooks of a frame in order, and keeps from the tree what beforePush claims", () => {
  const order = []
  const translate = () => (order.push("tree"), { threadId: null, signals: [] })
  const { live } = setUp(
    {
      adapter: { ...adapter, open: () => ({ translate }) },
      beforePush: ({ method }) => (order.push("before"), method === "theirs" ? "foreign" : undefined),
      serve: ({ method }) => order.push(`serve ${method}`),
      afterPush: () => order.push("after"),
    },
    { onFrame: (_, { owner }) => order.push(`app ${owner}`) },
  )
  live.receive('{"method":"ours"}')
  live.receive('{"method":"theirs"}')
  expect(order).toEqual(["before", "tree", "serve ours", "after", "app connection", "before", "app foreign"])
})

it("after a drop, fails what is open, withdraws approvals, and holds requests until it has greeted again", async () => {
  const clock = manualClock()
  const signals = []
  const onRequest = ({ signal }) => new Promise(() => signals.push(signal))
  const written = []
  const { live } = setUp({ greet: async () => live.rpc.notify("hello") }, { onRequest }, { clock })
  let drop
  await live.join(async ({ signal }) => {
    const ended = new Promise((resolve) => (drop = resolve))
    signal.addEventListener("abort", () => drop("closed"))
    return { ended, drop, write: (text) => written.push(JSON.parse(text).method) }
  })
  live.answers.ask("1", { kind: "approval" }, { subagentId: null, rootId: null }, () => {})
  const open = live.rpc.request("first", {})
  drop("the cable was cut")
  await expect(open).rejects.toThrow("dropped before it answered: the cable was cut.")
  expect(signals.map(({ aborted }) => aborted)).toEqual([true])

  const held = live.whenReady("second", async () => live.rpc.notify("second"))
  expect(written).toEqual(["hello", "first"])
  await vi.waitUntil(() => (clock.advance(250), live.isReady), { interval: 1, timeout: 20_000 })
  await held
  expect(written).toEqual(["hello", "first", "hello", "second"])
})

it("does not bring a forgotten root back when it closes", async () => {
  const rollcall = createRollcall()
  const live = createLiveClient(rollcall, {}, { adapter })
  const { id } = await live.thread({ threadId: "root" })
  live.connection.signal([{ type: "report", id: "root", status: "completed" }])
  expect(rollcall.forget(id)).toBe(true)
  await live.close()
  await expect(rollcall.settled(id)).rejects.toThrow(UnknownId)
})
