import { readFileSync } from "node:fs"
import { createRollcall, type Fields, manualClock } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { opencode } from "../src/index.ts"

const framesOf = (name: string) =>
  readFileSync(`recordings/opencode/v2-${name}.jsonl`, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

function attach(frames: ReadonlyArray<unknown>, request?: (method: string, params: Fields) => Promise<unknown>) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock, transcripts: true })
  const connection = rollcall.attach(opencode, { rootId: "chat", request })
  for (const frame of frames) connection.push(frame)
  return { rollcall, connection, wait: () => clock.advance(rollcall.limits.graceMs) }
}

let serial = 0
const event = (sessionID: string, type: string, data: object = {}) => ({
  id: `evt_${++serial}`,
  created: serial,
  type: `session.${type}`,
  data: { sessionID, ...data },
})
const tokens = { input: 5, output: 2, reasoning: 1, cache: { read: 3, write: 2 } }
const family = () => [event("root", "created", { title: "T" }), event("child", "created", { parentID: "root" })]
const prompt = (id: string, inboxID: string) => [
  event(id, "inbox.enqueued", { inboxID, item: { type: "user", payload: { text: "Go." } } }),
  event(id, "execution.started"),
  event(id, "inbox.delivered", { inboxID }),
]
const step = (assistantMessageID: string, text: string, finish = "stop") => [
  event("child", "step.started", { assistantMessageID }),
  event("child", "text.ended", { assistantMessageID, ordinal: 0, text }),
  event("child", "step.ended", { assistantMessageID, finish, tokens }),
]
const succeeded = () => event("child", "execution.succeeded")
const call = { assistantMessageID: "r1", id: "call" }
const called = () => [
  event("root", "tool.input.started", { ...call, name: "subagent" }),
  event("root", "tool.called", { ...call, input: {} }),
]
const returned = (type: string, status: string, more: object = {}) =>
  event("root", type, { ...call, metadata: { sessionID: "child", status }, ...more })

test.each(["background", "background-stop"])("%s: the tree settles only after the run that the child wakes", (name) => {
  const frames = framesOf(name)
  const begun = frames.findIndex(({ type }) => type === "session.execution.started")
  const { rollcall, connection } = attach(frames.slice(0, begun))
  const settled = frames.slice(begun).map((frame) => (connection.push(frame), rollcall.isSettled("chat")))
  expect(settled.indexOf(true)).toBe(settled.length - 1)
})

test("a background child that fails is failed, and not what its call said", () => {
  const error = { type: "provider.internal", message: "Down." }
  const { rollcall, connection, wait } = attach([...family(), ...called(), ...prompt("child", "p1")])
  connection.push(returned("tool.success", "running"))
  wait()
  expect(rollcall.get("child")?.status).toBe("running")
  connection.push(event("child", "execution.failed", { error }))
  expect(rollcall.get("child")).toMatchObject({ status: "failed", error: "Down." })
})

test.each([
  [
    "tool.success",
    "completed",
    { content: [{ text: '<subagent state="completed">\nA\nB\n</subagent>' }] },
    "completed",
  ],
  ["tool.failed", "running", { error: { message: "Subagent cancelled (sessionID: child)" } }, "interrupted"],
  ["tool.failed", "running", { error: { message: "Subagent failed (sessionID: child): Down." } }, "failed"],
])("a child whose own end is missed ends as its call does: %s, %s, %j", (type, state, more, status) => {
  const { rollcall, wait } = attach([...family(), ...called(), ...prompt("child", "p1"), returned(type, state, more)])
  wait()
  const result = status === "completed" ? "A\nB" : null
  expect(rollcall.get("child")).toMatchObject({ status, result, cause: "call_returned" })
})

test("the return of a call does not end the run that a shell has woken since", () => {
  const first = [...family(), ...called(), ...prompt("child", "p1"), ...step("s1", "One."), succeeded()]
  const { rollcall, wait } = attach([...first, ...prompt("child", "p2"), returned("tool.success", "completed")])
  wait()
  expect(rollcall.get("child")).toMatchObject({ status: "running", run: 2 })
})

test.each([
  ["", "stop", { status: "completed", result: null }],
  ["Cut", "length", { status: "failed", error: "It reached its limit of output tokens." }],
])("a last step that says %j and finishes with %s", (text, finish, end) => {
  const steps = [
    ...family(),
    ...prompt("child", "p1"),
    ...step("s1", "Looking.", "tool-calls"),
    ...step("s2", text, finish),
  ]
  expect(attach([...steps, succeeded()]).rollcall.get("child")).toMatchObject(end)
})

test("a run that is interrupted before its first message is a run", () => {
  const first = [...family(), ...prompt("child", "p1"), ...step("s1", "One."), succeeded()]
  const { rollcall } = attach([...first, event("child", "execution.interrupted", { reason: "user" })])
  expect(rollcall.get("child")).toMatchObject({ status: "interrupted", run: 2, earlierRuns: [{ result: "One." }] })
})

test("a session's sum makes up for a step that was missed, and its transcript is not whole", async () => {
  const sum = { input: 10, output: 4, reasoning: 2, cache: { read: 6, write: 4 } }
  const seen = [...family(), ...prompt("child", "p1"), ...step("s2", "Two.")]
  const { rollcall } = attach([...seen, event("child", "usage.updated", { tokens: sum, cost: 0.5 }), succeeded()])
  const usage = { inputTokens: 20, cachedInputTokens: 6, cacheWriteTokens: 4, outputTokens: 6, reasoningTokens: 2 }
  expect(rollcall.get("child")).toMatchObject({ usage, costUsd: 0.5 })
  expect(await rollcall.transcript("child")).toMatchObject({ complete: false })
})

test("a fork names the session that it copied as its parent, and is no child", () => {
  const rollcall = createRollcall()
  const { push } = rollcall.attach(opencode)
  for (const frame of [event("root", "created"), event("fork", "forked", { parentID: "root" })]) push(frame)
  expect([rollcall.list(), rollcall.roots().map(({ id }) => id)]).toEqual([[], ["root", "fork"]])
})

test("a command that ends within its call is no task", () => {
  expect(attach(framesOf("permission")).rollcall.tasks()).toEqual([])
})

const stored = (id: string, type: string, created: number, more: object = {}) => ({
  id,
  type,
  time: { created },
  ...more,
})
const answer = (id: string, created: number, more: object) => ({
  ...stored(id, "assistant", created, { tokens, ...more }),
  time: { created, completed: created + 1 },
})

/** A server whose root has one child with these messages, or none. */
const serverWith = (history: Array<object> | undefined) => async (method: string, params: Fields) => {
  const child = { id: "child", parentID: "root", time: { created: 2 } }
  const answers: Record<string, unknown> = {
    "GET /api/session/active": {},
    "GET /api/session": params.parentID === "root" && history ? [child] : [],
    "GET /api/session/root": { id: "root", title: "T", time: { created: 1 } },
    "GET /api/session/child/message": history,
  }
  if (method === "GET /api/session/child" && !history) throw Object.assign(new Error("Not found."), { code: 404 })
  return { data: answers[method] ?? [] }
}

test("catching up twice finds a refusal and a restart, which are not stored as ends", async () => {
  const history = [
    stored("p1", "user", 10, { text: "Go." }),
    answer("s1", 11, { error: { type: "aborted" } }),
    stored("p2", "user", 20, { text: "Again." }),
    stored("n1", "synthetic", 30, { text: "The server restarted.", metadata: { notice: "restart" } }),
    answer("s2", 31, { content: [{ type: "text", text: "Done." }] }),
    stored("i1", "idle", 33, { outcome: "succeeded" }),
  ]
  const { rollcall, connection } = attach([event("root", "created")], serverWith(history))
  for (let round = 0; round < 2; round++) {
    await connection.catchUp()
    const earlierRuns = [{ status: "interrupted" }, { status: "interrupted" }]
    expect(rollcall.list()).toMatchObject([
      { status: "completed", result: "Done.", earlierRuns, usage: { inputTokens: 20 } },
    ])
  }
})

test.each([
  ["was at work when its server died", [stored("p1", "user", 3, { text: "Go." })], "idle"],
  ["was deleted", undefined, "unloaded"],
])("catching up ends a child that %s", async (_, history, cause) => {
  const { rollcall, connection, wait } = attach([...family(), ...prompt("child", "p1")], serverWith(history))
  await connection.catchUp()
  wait()
  expect(rollcall.get("child")).toMatchObject({ status: "interrupted", cause })
})
