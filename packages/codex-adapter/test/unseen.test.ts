import { describe, expect, test } from "vitest"
import { item, rootStarted, spawned, turn, usage } from "./frames.ts"
import { feed } from "./support.ts"

const whole = (threadId: string, fields: object) => [
  item("started", threadId, fields),
  item("completed", threadId, fields),
]
const told = (id: string) => whole("a", { type: "userMessage", id, content: [] })
const thought = { type: "reasoning", id: "thought" }
const [thinks, hasThought] = whole("a", thought)
const command = whole("a", { type: "commandExecution", id: "command" })
const [compacts, hasCompacted] = whole("a", { type: "contextCompaction", id: "compaction" })
const activity = (from: string, kind: string, agentThreadId: string) =>
  whole(from, { type: "subAgentActivity", id: kind, kind, agentThreadId })
const mail = activity("root", "interacted", "a")
const notice = (method: string, more = {}) => ({ method, params: { threadId: "a", ...more } })
const first = usage("a", 100, 100)

/** A number is a pause, in milliseconds. */
type Script = ReadonlyArray<object | number>

function framesOf(script: Script, version = "0.177.3") {
  let at = 0
  const all = [rootStarted(version), spawned("a"), turn("started", "a"), ...script]
  return [...all, usage("a", 900, 800), turn("completed", "a")].flatMap((frame) => {
    at += typeof frame === "number" ? frame : 1
    return typeof frame === "number" ? [] : [{ ...frame, emittedAtMs: at }]
  })
}

const CASES: Array<[string, Script, string | null]> = [
  ["a second prompt in its first call", [...told("1"), ...told("2"), first], "call_abandoned"],
  ["a prompt while it reasons", [...told("1"), first, thinks, ...told("2")], "call_abandoned"],
  ["a prompt long after its last call", [...told("1"), first, 2000, ...told("2")], "call_abandoned"],
  [
    "prompts that waited for a tool",
    [...told("1"), command[0], 2000, command[1], first, ...told("2"), ...told("3")],
    null,
  ],
  ["mail before its first reasoning", [...mail, thinks, hasThought, first], "call_abandoned"],
  ["mail while it reasons", [first, thinks, ...mail, hasThought], "call_abandoned"],
  ["a child's end while it reasons", [first, thinks, ...activity("a", "completed", "b"), hasThought], "call_abandoned"],
  ["mail while its tool runs", [command[0], ...mail, command[1], first, thinks, hasThought], null],
  ["a child's end between its calls", [first, ...activity("a", "completed", "b"), thinks, hasThought], null],
  ["the same total again", [first, first], "call_abandoned"],
  [
    "the same total with its history",
    [first, { id: 1, result: { thread: { id: "a", parentThreadId: "root", turns: [{}] } } }, first],
    null,
  ],
  [
    "a compaction with a figure",
    [usage("a", 50, 50), compacts, usage("a", 50, 50), usage("a", 100, 50), usage("a", 100, 0), hasCompacted],
    null,
  ],
  ["a compaction with none", [first, compacts, usage("a", 100, 0), hasCompacted], "partly_reported"],
  ["a review", [first, ...whole("a", { type: "enteredReviewMode", id: "review" })], "partly_reported"],
  ["a judged approval", [first, notice("item/autoApprovalReview/started")], "partly_reported"],
  ["a hook that asks a model", [first, notice("hook/started", { run: { handlerType: "agent" } })], "partly_reported"],
  ["a hook that runs a command", [first, notice("hook/started", { run: { handlerType: "command" } })], null],
]

describe.each(CASES)("after %s", (_, script, incompleteReason) => {
  const expected = { inputTokens: 900, incompleteReason }
  const frames = framesOf(script)

  test(`a child's usage says ${incompleteReason}`, () => expect(feed(frames).child().usage).toMatchObject(expected))

  test("and repeats change nothing", () => {
    const notifications = (count: number) => frames.slice(0, count).filter((frame) => "method" in frame)
    const repeated = frames.flatMap((frame, index) => [frame, ...notifications(index + 1)])
    expect(feed(repeated).child().usage).toMatchObject(expected)
  })
})

test("an old version repeats its total at the start of every call", () => {
  expect(feed(framesOf([first, first, thinks, hasThought], "0.120.0")).child().usage.complete).toBe(true)
})

test("a call that codex exec tried again leaves its root incomplete", () => {
  const usageAfter = (...more: Array<object>) =>
    feed([
      { type: "thread.started", thread_id: "root" },
      { type: "turn.started" },
      ...more,
      { type: "turn.completed", usage: { input_tokens: 10, output_tokens: 1 } },
    ]).connection.turn("root")?.usage.incompleteReason
  expect([usageAfter(), usageAfter({ type: "error", message: "Reconnecting... 1/2" })]).toEqual([
    null,
    "call_abandoned",
  ])
})
