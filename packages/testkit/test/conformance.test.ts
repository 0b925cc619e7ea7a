// The promises about thoughts, deltas, tasks and dollars, each broken on purpose by a small adapter.

import { isRecord } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { conformance } from "../src/index.ts"
import { framesOf } from "./plain-wire.ts"

const run = { key: "1", sorts: true }
const tokens = { inputTokens: 10, cachedInputTokens: 0, outputTokens: 1 }

const recording = framesOf(
  { type: "root", id: "root" },
  { type: "call", id: "root", messageId: "m0", tokens, exact: true, model: "big" },
  { type: "register", id: "a", parentId: "root" },
  { type: "run", id: "a", run },
  { type: "thought", id: "a", item: { kind: "reasoning", id: "r1", text: "Hm." } },
  { type: "delta", id: "a", kind: "text", itemId: "t1", text: "Do" },
  { type: "task", id: "a", taskId: "s1", kind: "shell", status: "running" },
  { type: "task", id: "a", taskId: "s1", status: "failed" },
  { type: "report", id: "a", run, status: "completed" },
)

const isWanted = ({ type }, wants) => (type === "thought" ? wants.thoughts : type !== "delta" || wants.deltas)

/** `open` gives what to make of each signal, and `skim` if there is one. */
const adapterOf = (open) => ({
  name: "toy",
  detect: (frame) => isRecord(frame) && "signal" in frame,
  open(_, wants) {
    const { change = (signal) => signal, gives = (signal) => isWanted(signal, wants), skim } = open(wants)
    const translate = ({ signal }) => ({ threadId: signal.id, signals: gives(signal) ? [change(signal)].flat() : [] })
    return { translate, skim }
  },
})

function brokenBy(adapter) {
  const truth = {
    recording,
    subagents: [{ id: "a", status: "completed" }],
    tasks: [{ id: "s1", status: "failed", ownerId: "a", kind: "shell" }],
    owners: { root: "1-2", a: "3-9" },
    waive: { "garbage-is-harmless": "Its frames are signals, which it does not check." },
  }
  return conformance({ adapter, recordings: [truth], runs: 3 }).flatMap(({ run }) => {
    try {
      run()
      return []
    } catch ({ message }) {
      return message
    }
  })
}

const changing = (type, change) => (wants) => {
  let count = 0
  return { change: (signal) => (signal.type === type ? change(signal, ++count, wants) : signal) }
}

test("a sound adapter breaks none", () => expect(brokenBy(adapterOf(() => ({})))).toEqual([]))

test.each([
  ["always gives thoughts", /wants-change-no-record[^]*gives a thought for:\n +5 /, () => ({ gives: () => true })],
  [
    "gives deltas when thoughts are wanted",
    /wants-change-no-record[^]*only thoughts wanted, it gives a delta/,
    (wants) => ({ gives: (signal) => wants.thoughts || isWanted(signal, wants) }),
  ],
  [
    "reads what is wanted only once",
    /wants-change-no-record/,
    ({ thoughts, deltas }) => ({ gives: (signal) => isWanted(signal, { thoughts, deltas }) }),
  ],
  [
    "changes a record with a delta",
    /wants-change-no-record[^]*only deltas wanted, events/,
    changing("delta", (signal) => [{ type: "output", id: "a", activity: "Writing" }, signal]),
  ],
  [
    "skims past a delta that is wanted",
    /text-equals-parsed[^]*with deltas wanted, deltas/,
    () => ({ skim: (text) => (text.includes('"delta"') ? { threadId: "a", signals: [] } : undefined) }),
  ],
  [
    "numbers its thoughts itself",
    /repeats-are-silent[^]*transcript/,
    changing("thought", (signal, count) => ({ ...signal, item: { ...signal.item, id: `${count}` } })),
  ],
  [
    "counts a root's repeated request twice",
    /repeats-are-silent[^]*spending/,
    changing("call", (signal, count) => ({ ...signal, messageId: `${count}` })),
  ],
  [
    "misses the end of a task",
    /every-task-ends[^]*s1 is "unknown", not "failed"/,
    changing("task", (signal) => (signal.status === "running" ? signal : [])),
  ],
  [
    "gives a task to the wrong owner",
    /every-task-ends[^]*ownerId is "root", not "a"/,
    changing("task", (signal) => ({ ...signal, id: "root" })),
  ],
  [
    "lists a child as a task too",
    /every-task-ends[^]*has the id of a child/,
    changing("task", (signal) => ({ ...signal, taskId: "a" })),
  ],
])("an adapter that %s is found out", (_, evidence, open) => {
  expect(brokenBy(adapterOf(open))).toContainEqual(expect.stringMatching(evidence))
})

test("an adapter that knows nothing of dollars is not held to its root's spend", () => {
  const doubling = changing("call", ({ model, ...signal }, count) => ({ ...signal, messageId: `${count}` }))
  expect(brokenBy(adapterOf(doubling))).toEqual([])
})
