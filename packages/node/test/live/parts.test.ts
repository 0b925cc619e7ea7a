import { describe, expect, it, vi } from "vitest"
import { ConnectionClosed, manualClock, RequestTimeout } from "@agent-rollcall/core"
import { Answers, Calls, createThread } from "../../src/adapter.ts"
import { secretMasker } from "@agent-rollcall/core/adapter"
import { secretsIn } from "@agent-rollcall/core/internal"
import { provider, spawn } from "../../../core/test/fake-provider.ts"
import { nextTurn, report, run, working } from "../../../core/test/harness.ts"

const noop = () => {}
const fail = (message) => () => {
  throw new Error(message)
}

describe("Calls", () => {
  it("matches answers to requests in any order, once", async () => {
    const calls = new Calls("fake", manualClock())
    const results = Promise.all([calls.start("a", noop), calls.start("b", noop)])
    calls.take(2).resolve("for b")
    calls.take(1).resolve("for a")
    expect(await results).toEqual(["for a", "for b"])
    expect(calls.take(1)).toBeUndefined()
  })

  it("has a deadline, unless told otherwise", async () => {
    const clock = manualClock()
    const calls = new Calls("fake", clock, 500)
    const slow = calls.start("slow", noop)
    void calls.start("endless", noop, Infinity)
    clock.advance(1e9)
    await expect(slow).rejects.toEqual(new RequestTimeout("fake", "slow", 500))
    expect([calls.take(1), calls.take(2).method]).toEqual([undefined, "endless"])
  })

  it("fails a call that cannot be sent, and all calls once closed", async () => {
    const calls = new Calls("fake", manualClock())
    await expect(calls.start("a", fail("circular"))).rejects.toThrow("circular")
    const open = calls.start("b", noop)
    const closed = new ConnectionClosed("gone")
    calls.close(closed)
    await expect(open).rejects.toBe(closed)
    await expect(calls.start("c", fail("sent"))).rejects.toBe(closed)
  })
})

describe("Answers", () => {
  function asking(handler, reply = vi.fn()) {
    const { rollcall, connection, codes } = working()
    const answers = new Answers(rollcall, connection, handler)
    const ask = () => answers.ask("1", { kind: "approval" }, { subagentId: "a", rootId: "root" }, reply)
    ask()
    return { answers, ask, codes, replies: () => nextTurn().then(() => reply.mock.calls.flat()) }
  }

  it("names the child, and answers a repeated request once", async () => {
    const handler = vi.fn(() => "allow")
    const { ask, replies } = asking(handler)
    ask()
    expect(await replies()).toEqual(["allow"])
    expect(handler.mock.calls).toMatchObject([[{ subagent: { id: "a" }, rootId: "root" }]])
  })

  it.each([
    ["is missing", undefined, []],
    ["throws", fail("oops"), ["listener_failed"]],
    ["rejects", async () => fail("oops")(), ["listener_failed"]],
    ["gives something else", () => true, ["listener_failed"]],
  ])("denies when the handler %s", async (_, handler, expected) => {
    const { replies, codes } = asking(handler)
    expect([await replies(), codes()]).toEqual([["deny"], expected])
  })

  it("denies when the answer cannot be sent", async () => {
    const { replies } = asking(() => ({ raw: 1n }), vi.fn(JSON.stringify))
    expect(await replies()).toEqual([{ raw: 1n }, "deny"])
  })

  it("aborts a withdrawn request, and sends nothing", async () => {
    const handler = vi.fn(async () => "allow")
    const { answers, replies } = asking(handler)
    answers.withdrawAll()
    expect([await replies(), handler.mock.calls[0][0].signal.aborted]).toEqual([[], true])
  })
})

describe("a thread", () => {
  async function threadOf(driver = {}) {
    const context = provider()
    const parts = { threadId: "r", rootId: "mine", beginTurn: async () => {}, release: vi.fn(), assertOpen: noop }
    return {
      ...context,
      ...parts,
      thread: await createThread(context.rollcall, context.connection, {
        ...parts,
        closed: new Promise(noop),
        ...driver,
      }),
    }
  }

  it("is busy from `send`, which ends with the turn; `settled` waits for the children too", async () => {
    const { thread, rollcall, push } = await threadOf()
    const sent = thread.send("go")
    expect(rollcall.isSettled("mine")).toBe(false)
    const onSettled = vi.fn()
    void thread.settled().then(onSettled)
    push(report("root"), run("r"), spawn("a", "r"), report("r", "completed", { result: "done" }))
    expect(await sent).toMatchObject({ id: "t1", rootId: "mine", status: "completed", result: "done" })
    await nextTurn()
    expect(onSettled).not.toHaveBeenCalled()
    push(report("a"))
    await nextTurn()
    expect(onSettled.mock.calls).toMatchObject([[{ result: "done" }]])
  })

  it("is at rest again after a prompt that was refused", async () => {
    const { thread } = await threadOf({ beginTurn: async () => fail("refused")() })
    await expect(thread.send("go")).rejects.toThrow("refused")
    expect(await thread.settled()).toMatchObject({ status: "failed", error: "refused" })
  })

  const tooLate = new RequestTimeout("fake", "turn/start", 1)

  it("follows a turn that has begun, though its prompt is not answered in time", async () => {
    const { thread, push, rollcall } = await threadOf({
      beginTurn: async () => (push(run("r")), Promise.reject(tooLate)),
    })
    const sent = thread.send("go")
    await nextTurn()
    expect(rollcall.isSettled("mine")).toBe(false)
    push(report("r"))
    expect(await sent).toMatchObject({ status: "completed" })
  })

  it("does not know what became of an unanswered prompt, until its turn shows", async () => {
    const { thread, push, clock } = await threadOf({ beginTurn: () => Promise.reject(tooLate) })
    await expect(thread.send("go")).rejects.toBe(tooLate)
    clock.advance(60_000)
    expect(await thread.settled()).toMatchObject({ status: "unknown", cause: "lost_sight", error: tooLate.message })
    push(run("r"))
    const settled = thread.settled()
    await nextTurn()
    push(report("r"))
    expect(await settled).toMatchObject({ status: "completed", cause: "reported", error: null })
  })

  it("ends its turn when the process exits", async () => {
    const { thread, connection } = await threadOf()
    const sent = thread.send("go")
    connection.end("process_exited", { detail: "code 9" })
    expect(await sent).toMatchObject({ status: "interrupted", cause: "process_exited", error: "code 9" })
  })

  it("is `closed` by its own close, or by the end of the connection that it shares", async () => {
    let hangUp
    const closed = new Promise((resolve) => (hangUp = resolve))
    const [one, two, three] = await Promise.all([1, 2, 3].map(async () => (await threadOf({ closed })).thread))
    await one.close()
    expect((await one.closed).message).toContain("This thread was closed")
    await expect(one.send("go")).rejects.toBe(await one.closed)
    const reason = new ConnectionClosed("gone")
    hangUp(reason)
    expect(await Promise.all([two.closed, three.closed])).toEqual([reason, reason])
    expect(await (await threadOf({ closed })).thread.closed).toBe(reason)
  })

  it("stops its own tree on `close`, and is released once", async () => {
    const { thread, push, asked, release } = await threadOf()
    push(run("r"), spawn("a", "r"), spawn("other"))
    await Promise.all([thread.close(), thread.close()])
    expect([asked, release.mock.calls.length]).toEqual([["r", "a"], 1])
  })
})

it("secrets are masked by their variable's name, and by their shape", async () => {
  const env = { A_TOKEN: "12345678", B_KEY: "12345678(more", SHORT_KEY: "on", HOME: "/home/someone", NO_KEY: undefined }
  const mask = secretMasker(["", ...secretsIn(env)])
  expect(mask("12345678(more on /home/someone 12345678")).toBe("[masked] on /home/someone [masked]")
  expect(mask("sk-ant-0123456789abcdef eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl task-abcdefghijklmnop")).toBe(
    "[masked] [masked] task-abcdefghijklmnop",
  )
})
