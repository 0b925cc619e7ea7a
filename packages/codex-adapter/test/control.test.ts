// An app that keeps its own connection, passes `request`, and pushes no response.

import { setImmediate } from "node:timers/promises"
import { createRollcall, manualClock, type SubagentEvent } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { codex } from "../src/index.ts"
import { fakeCodex, type FakeThread, finished, working } from "./fake-codex.ts"
import { rootStarted, spawned, turn, usage } from "./frames.ts"

function attach(threads: Record<string, FakeThread>, refused: Array<string> = []) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const events: Array<SubagentEvent> = []
  rollcall.subscribe((event) => events.push(event))
  const server = fakeCodex(threads, refused)
  /** By method and thread: what happens between the making of an answer and its arrival. */
  const meanwhile: Record<string, () => void> = {}
  const connection = rollcall.attach(codex, {
    async request(method, params) {
      const result = server.answer(method, params)
      meanwhile[`${method} ${params.threadId}`]?.()
      return result
    },
  })
  for (const frame of [rootStarted(), turn("started", "root"), spawned("known"), turn("started", "known")])
    connection.push(frame)
  const statuses = () => Object.fromEntries(rollcall.list().map(({ id, status }) => [id, status]))
  return { rollcall, connection, clock, events, meanwhile, statuses, calls: server.calls }
}

const status = (threadId: string, type: string, activeFlags: Array<string> = []) => ({
  method: "thread/status/changed",
  params: { threadId, status: { type, activeFlags } },
})

test.each([[[]], [["thread/list"]], [["thread/list", "thread/turns/list"]]])(
  "catching up finds who began and who ended, when Codex refuses %j",
  async (refused) => {
    const { rollcall, connection, statuses, meanwhile } = attach(
      {
        root: finished("root", null),
        known: finished("known", "root"),
        brief: finished("brief", "known"),
        deep: working("deep", "brief"),
        stranger: working("stranger", null),
        theirs: working("theirs", "stranger"),
      },
      refused,
    )
    meanwhile["thread/resume known"] = () => connection.push(usage("known", 500, 500))
    let hasSettled = false
    void rollcall.settled("root").then(() => (hasSettled = true))
    await connection.catchUp()
    expect(statuses()).toEqual({ known: "completed", brief: "completed", deep: "running" })
    expect(rollcall.get("known")).toMatchObject({
      result: "known is done.",
      usage: { inputTokens: 500, complete: true },
    })
    expect(hasSettled).toBe(false)
  },
)

test("old history is listed as ended, and is not loaded", async () => {
  const threads = {
    root: working("root", null),
    known: working("known", "root"),
    old: finished("old", "root", "notLoaded"),
  }
  const { connection, events, calls } = attach(threads)
  await connection.catchUp()
  await connection.catchUp()
  expect(events.filter(({ subagent }) => subagent.id === "old").map(({ type }) => type)).toEqual(["started", "ended"])
  expect(calls).not.toContain("thread/resume old")
})

test("a status that was read before the end of its turn opens no run", async () => {
  const { rollcall, connection, meanwhile } = attach({ root: working("root", null), known: working("known", "root") })
  meanwhile["thread/resume known"] = () => connection.push(turn("completed", "known"))
  await connection.catchUp()
  expect(rollcall.get("known")).toMatchObject({ status: "completed", run: 1 })
})

test("a response never undoes a newer notification", async () => {
  const threads = { root: working("root", null), known: working("known", "root"), asker: working("asker", "root") }
  const { rollcall, connection, meanwhile, statuses } = attach(threads)
  meanwhile["thread/resume known"] = () =>
    [status("known", "idle"), turn("completed", "known")].forEach(connection.push)
  meanwhile["thread/resume asker"] = () => connection.push(status("asker", "active", ["waitingOnApproval"]))
  await connection.catchUp()
  expect(statuses()).toEqual({ known: "completed", asker: "waiting" })
  expect(rollcall.get("known")?.run).toBe(1)
})

test("notifications that Codex held back open no second run, and a real one still begins", async () => {
  const { rollcall, connection } = attach({ root: working("root", null), known: finished("known", "root") })
  await connection.catchUp()
  for (const frame of [status("known", "active"), turn("started", "known"), turn("completed", "known")])
    connection.push(frame)
  expect(rollcall.get("known")).toMatchObject({ status: "completed", run: 1 })
  connection.push(status("known", "active"))
  expect(rollcall.get("known")).toMatchObject({ status: "running", run: 2 })
})

test("a wait that ended in the gap is over", async () => {
  const { connection, statuses } = attach({ root: working("root", null), known: working("known", "root") })
  connection.push(status("known", "active", ["waitingOnApproval"]))
  connection.push({ id: 0, method: "item/fileChange/requestApproval", params: { threadId: "known" } })
  await connection.catchUp()
  expect(statuses()).toEqual({ known: "running" })
})

test("usage stays in doubt when Codex does not send it again", async () => {
  const { rollcall, connection } = attach({ root: working("root", null), known: finished("known", "root") })
  connection.push(usage("known", 500, 500))
  await connection.catchUp()
  expect(rollcall.get("known")).toMatchObject({ status: "completed", usage: { complete: false } })
})

test("the total after a resume opens no run, whatever turn it names", () => {
  const { rollcall, connection } = attach({})
  connection.push(turn("completed", "known"))
  const { method, params } = usage("known", 500, 500)
  connection.push({ method, params: { ...params, turnId: "never-started" } })
  expect(rollcall.get("known")).toMatchObject({ status: "completed", run: 1 })
})

test("a child that Codex no longer has is interrupted", async () => {
  const { connection, clock, statuses } = attach({ root: finished("root", null) })
  await connection.catchUp()
  clock.advance(2000)
  expect(statuses()).toEqual({ known: "interrupted" })
})

test("a connection that drops again ends nobody", async () => {
  const refused: Array<string> = []
  const { connection, clock, statuses, meanwhile } = attach(
    { root: working("root", null), known: working("known", "root") },
    refused,
  )
  meanwhile["thread/resume root"] = () =>
    refused.push("thread/resume", "thread/read", "thread/turns/list", "thread/loaded/list")
  await expect(connection.catchUp()).rejects.toThrow("No thread/loaded/list here.")
  clock.advance(10_000)
  expect(statuses()).toEqual({ known: "running" })
})

test("Stop finds a child that was never announced, and leaves another tree alone", async () => {
  const threads = {
    root: working("root", null),
    known: working("known", "root"),
    hidden: working("hidden", "known"),
    stranger: working("stranger", null),
  }
  const { rollcall, connection, meanwhile, calls } = attach(threads)
  for (const id of Object.keys(threads)) {
    const params = { threadId: id, turn: { id: `${id}-turn`, status: "interrupted" } }
    meanwhile[`turn/interrupt ${id}`] = () => {
      Object.assign(threads[id], { status: "idle", turns: [params.turn] })
      queueMicrotask(() => connection.push({ method: "turn/completed", params }))
    }
  }
  expect(await rollcall.stop("root")).toEqual({ confirmed: ["root", "known", "hidden"], unconfirmed: [] })
  expect(calls).not.toContain("turn/interrupt stranger")
})

test("a Stop of one turn names each run, and leaves a child alone until catching up has shown whose it is", async () => {
  const rollcall = createRollcall({ limits: { stopOneMs: 30 } })
  const interrupts = []
  function request(method, { threadId, turnId }) {
    if (method === "turn/interrupt") interrupts.push([threadId, turnId])
    return new Promise(() => {})
  }
  const connection = rollcall.attach(codex, { request })
  const begun = [turn("started", "root"), turn("started", "known")]
  for (const frame of [rootStarted(), begun[0], spawned("known"), begun[1]]) connection.push(frame)
  void connection.catchUp()
  connection.push(spawned("listed"))
  await rollcall.stop("root", { scope: "turn" })
  expect(interrupts).toEqual(begun.map(({ params }) => [params.threadId, params.turn.id]))
})

/** A root at work, whose Stop of one turn sweeps up a child. `lookUp` answers for the latest run of a thread. */
function sweeping(lookUp, onSweep = () => {}) {
  const rollcall = createRollcall()
  const interrupted = []
  const end = (threadId, id = `${threadId}-turn`) =>
    connection.push({ method: "turn/completed", params: { threadId, turn: { id, status: "interrupted" } } })
  async function request(method, { threadId, turnId }) {
    if (method === "thread/turns/list") return { data: [await lookUp(threadId)] }
    if (method === "thread/loaded/list") return { data: (await onSweep()) ?? ["unseen"] }
    if (method === "thread/read") {
      const result = { thread: { id: threadId, parentThreadId: "root", status: { type: "active", activeFlags: [] } } }
      connection.push({ id: 1, result })
      return result
    }
    if (method !== "turn/interrupt") return { thread: { id: threadId } }
    interrupted.push(threadId)
    end(threadId, turnId)
  }
  const connection = rollcall.attach(codex, { request })
  for (const frame of [rootStarted(), turn("started", "root")]) connection.push(frame)
  return { rollcall, connection, interrupted }
}

test.each([
  ["an earlier turn's", "earlier-turn", ["root"]],
  ["this turn's", "root-turn", ["root", "unseen"]],
])("a Stop of one turn asks whose a child is that its sweep finds: %s", async (_, rootTurnId, stopped) => {
  const { rollcall, interrupted } = sweeping(() => ({ id: "unseen-turn", status: "inProgress", rootTurnId }))

  expect(await rollcall.stop("root", { scope: "turn" })).toEqual({ confirmed: stopped, unconfirmed: [] })
  expect(interrupted).toEqual(stopped)
  expect(rollcall.get("unseen")).toMatchObject({
    rootTurnId,
    status: stopped.includes("unseen") ? "interrupted" : "running",
  })
})

test("a Stop of one turn sends no interrupt to a child whose run turns out to be over", async () => {
  const failed = { id: "unseen-turn", status: "failed", rootTurnId: "root-turn" }
  const { rollcall, connection, interrupted } = sweeping((threadId) => {
    void setImmediate().then(() => connection.push({ method: "turn/completed", params: { threadId, turn: failed } }))
    return failed
  })
  expect(await rollcall.stop("root", { scope: "turn" })).toEqual({ confirmed: ["root", "unseen"], unconfirmed: [] })
  expect(interrupted).toEqual(["root"])
  expect(rollcall.get("unseen")).toMatchObject({ status: "failed", cause: "reported" })
})

test("a Stop of one turn names a child that it stopped, though the child then works for another turn", async () => {
  let hasResumed = false
  const { rollcall, connection, interrupted } = sweeping(
    () => ({ id: "later-run", status: "inProgress", rootTurnId: "later-turn" }),
    async () => {
      await Promise.resolve()
      if (!hasResumed) connection.push(status("known", "active"))
      hasResumed = true
      await setImmediate()
      return []
    },
  )
  for (const frame of [spawned("known"), turn("started", "known")]) connection.push(frame)

  expect(await rollcall.stop("root", { scope: "turn" })).toEqual({ confirmed: ["root", "known"], unconfirmed: [] })
  expect(interrupted).toEqual(["root", "known"])
  expect(rollcall.get("known")).toMatchObject({ run: 2, rootTurnId: "later-turn", status: "running" })
})
