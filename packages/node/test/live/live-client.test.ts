import { fileURLToPath } from "node:url"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { ConnectionClosed, createRollcall, manualClock, UnknownId } from "@agent-rollcall/core"
import { idle, nextTurn, register, report, root, run, signalAdapter } from "../../../core/test/harness.ts"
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

  it("is the only one of its client", async () => {
    const { live } = setUp({ framing })
    await live.spawn(AGENT)
    await expect(live.spawn(AGENT)).rejects.toThrow("one process or server")
    expect(await live.rpc.request("echo", [1])).toEqual([1])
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

it("counts no silence against a child while it is reconnecting", async () => {
  const clock = manualClock()
  const rollcall = createRollcall({ clock, guard: { silentMs: 1000 } })
  const trips = []
  rollcall.onGuard(({ subagentId }) => trips.push(subagentId))
  const live = createLiveClient(rollcall, {}, { adapter: signalAdapter() })
  onTestFinished(() => live.end("connection_lost"))
  live.connection.push([root(), register("a"), run("a")])
  live.suspend(new ConnectionClosed("It dropped."))
  clock.advance(60_500)
  await live.recover(async () => {})
  clock.advance(999)
  expect(trips).toEqual([])
  clock.advance(1001)
  expect(trips).toEqual(["a"])
})

it("reads a transcript from the app's source, or else from the protocol's", async () => {
  const sourceOf = (text) => async () => ({
    items: [{ kind: "text", id: "1", role: "assistant", text, run: 1 }],
    isWhole: true,
  })
  async function textWith(options) {
    const rollcall = createRollcall()
    const live = createLiveClient(rollcall, options, {
      adapter: signalAdapter(),
      transcriptSource: sourceOf("protocol"),
    })
    live.connection.push([root(), register("a"), run("a"), report("a")])
    await live.close()
    return (await rollcall.transcript("a")).items[0].text
  }
  expect([await textWith({}), await textWith({ transcriptSource: sourceOf("app") })]).toEqual(["protocol", "app"])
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

async function joined(protocol, options = {}, settings = {}) {
  const { live, diagnostics } = setUp(protocol, options, settings)
  const written = []
  await live.join(async ({ signal }) => ({
    ended: new Promise((resolve) => signal.addEventListener("abort", () => resolve("closed"))),
    drop() {},
    write: (text) => written.push(JSON.parse(text)),
  }))
  return { live, diagnostics, written }
}

const fail = () => {
  throw new Error("odd frame")
}

it.each(["isBulk", "beforePush", "serve", "afterPush"])("a throw in %s is a diagnostic, and no more", async (hook) => {
  const translate = vi.fn(() => ({ threadId: null, signals: [] }))
  const { live, diagnostics } = await joined({ adapter: { ...adapter, open: () => ({ translate }) }, [hook]: fail })
  live.receive('{"method":"news"}')
  expect(diagnostics).toEqual(["adapter_failed: A hook of fake's protocol threw: odd frame"])
  expect(translate).toHaveBeenCalledOnce()
})

it.each(["onWithdrawn", "onEnd"])("it ends though %s throws", async (hook) => {
  const { live, diagnostics } = await joined({ [hook]: fail })
  await live.close()
  expect(await live.closed).toBeInstanceOf(ConnectionClosed)
  expect(diagnostics).toContain("adapter_failed: A hook of fake's protocol threw: odd frame")
})

it.each([
  ["nothing serves", {}, -32601],
  ["its hook throws on", { serve: fail }, -32603],
])("answers a request that %s with an error", async (_, protocol, code) => {
  const { live, written } = await joined(protocol)
  live.receive('{"id":7,"method":"ask"}')
  expect(written).toMatchObject([{ id: 7, error: { code } }])
})

describe("a request that the app has not answered", () => {
  async function afterEnd(asker, end, protocol = {}) {
    const clock = manualClock()
    let signal, answerWith
    const onRequest = (request) => ((signal = request.signal), new Promise((resolve) => (answerWith = resolve)))
    const { live } = await joined({ adapter: signalAdapter(), ...protocol }, { onRequest }, { clock })
    live.connection.push([root(), run("root"), register("a"), run("a"), register("b"), run("b")])
    const replies = []
    live.answers.ask("1", { kind: "approval" }, live.connection.push(run(asker)), (answer) => replies.push(answer))
    live.connection.push(end)
    clock.advance(60_000)
    answerWith("allow")
    await nextTurn()
    return { replies, isAborted: signal.aborted }
  }

  it.each([
    ["its child is interrupted", "a", report("a", "interrupted")],
    ["its child fails", "a", report("a", "failed")],
    ["its root's turn is interrupted", "root", report("root", "interrupted")],
  ])("is denied when %s, and a late allow goes nowhere", async (_, asker, end) => {
    expect(await afterEnd(asker, end)).toEqual({ replies: ["deny"], isAborted: true })
  })

  it.each([
    ["another child ends", "a", report("b", "interrupted"), {}],
    ["its child only seems to have completed", "a", idle("a"), {}],
    ["its root completes", "root", report("root"), {}],
    ["the protocol withdraws requests itself", "a", report("a", "interrupted"), { withdrawsRequests: true }],
  ])("stays open when %s", async (_, asker, end, protocol) => {
    expect(await afterEnd(asker, end, protocol)).toEqual({ replies: ["allow"], isAborted: false })
  })
})
