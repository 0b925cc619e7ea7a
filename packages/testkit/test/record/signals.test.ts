// What a live client learns other than from a frame is recorded as signals, and is masked and blanked as frames are.

import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { newPath, recording, written } from "./recording.ts"

const KEY = "zq81-Lm07-planted-in-the-env"
const env = { MY_KEY: KEY, HOME: "/home/ada" }

function recorded(batches, options = {}) {
  const path = newPath()
  const { record, connection } = recording(env, options, path)
  for (const signals of batches) connection.signal(signals)
  record.close()
  const lines = readFileSync(path, "utf8").trim().split("\n")
  return lines.flatMap((line) => JSON.parse(line).signals ?? [])
}

const withProse = (text) => [
  { type: "describe", id: "a", title: text, cwd: text, summary: text, phase: text, outputFile: text },
  { type: "register", id: "a", parentId: "r", summary: text, phase: text },
  { type: "task", id: "a", taskId: "s1", status: "running", kind: "shell", description: text, outputFile: text },
  { type: "task", id: "a", taskId: "s1", status: "completed", source: "hearsay", handle: text },
  { type: "thought", id: "a", item: { kind: "reasoning", id: "i1", text } },
  { type: "thought", id: "a", item: { kind: "plan", id: "i2", text, steps: [{ text, status: "in_progress" }] } },
  { type: "delta", id: "a", kind: "tool_result", itemId: "i3", text },
]

test("a secret and the home path are masked in every text", () => {
  expect(recorded([withProse(`/home/ada/app has ${KEY}.`)])).toEqual(withProse("~/app has [masked-1]."))
})

test.each(["Two words.", "Review", "/srv/app"])("blanking takes out %j wherever it stands", (text) => {
  expect(recorded([withProse(text)], { blankProse: true })).toEqual(withProse("[blanked]"))
})

test("blanking keeps what decides a status or a price", () => {
  const tokens = { inputTokens: 9, cachedInputTokens: 1, outputTokens: 2, cacheWriteTokens: 3, reasoningTokens: 1 }
  const bill = { key: "k1", counter: "session-2", totalUsd: 0.5 }
  const tally = { type: "tally", id: "r", tokens, steps: 1, costUsd: null, incompleteReason: null }
  const signals = [
    { type: "root", id: "r", alias: "session-2" },
    { type: "wake", id: "r", by: "timer" },
    { type: "describe", id: "a", effort: "high", contextWindow: 200_000, takesInput: true },
    { type: "total", id: "a", tokens, model: "gpt-5.1", last: { tokens, runKey: "turn-1" } },
    { type: "cost", id: "a", totalUsd: 0.25 },
    { ...tally, part: { key: "p1" }, bill, requests: [{ model: "vendor/model-4.5", tokens }] },
  ]
  expect(recorded([signals], { blankProse: true })).toEqual(signals)
})

test("in a frame, it keeps a currency and the models that usage is listed by, and not their namesakes", () => {
  const kept = { cost: { amount: 1, currency: "USD" }, modelUsage: { "us.vendor.model-4.5:0": { costUSD: 1 } } }
  const input = { by: "ada", alias: "ada", counter: "ada", currency: "ada" }
  const blanks = Object.fromEntries(Object.keys(input).map((name) => [name, "[blanked]"]))
  expect(written([{ ...kept, input }], {}, { blankProse: true })).toEqual([{ ...kept, input: blanks }])
})

test("a secret that is split over deltas is masked, whatever comes between them or beside them", () => {
  const delta = (id, text, kind = "text") => ({ type: "delta", id, kind, itemId: "0", text })
  const thought = { type: "thought", id: "a", item: { kind: "reasoning", id: "i1", text: "Hm." } }
  const signals = recorded([
    [delta("a", `It is ${KEY.slice(0, 3)}`), delta("b", "Other text.")],
    [thought, delta("a", "Other text.", "reasoning"), delta("a", KEY.slice(3, 12))],
    [delta("a", `${KEY.slice(12)}.`)],
  ])
  const textOf = (id, kind) => signals.flatMap((one) => (one.id === id && one.kind === kind ? one.text : [])).join("")
  expect(textOf("a", "text")).toMatch(/^It is (?:\[masked-1\])+\.$/)
  expect([textOf("b", "text"), textOf("a", "reasoning")]).toEqual(["Other text.", "Other text."])
  expect(signals).toContainEqual(thought)
})
