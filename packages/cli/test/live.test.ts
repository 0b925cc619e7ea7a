import { expect, test } from "vitest"
import { LiveRegion } from "../src/terminal/redraw.ts"
import { renderLive } from "../src/views/display.ts"
import { progressView } from "../src/views/view.ts"

const style = { width: 60, paint: (_, text) => text }
const usage = { inputTokens: 0, outputTokens: 0, complete: true }
const child = (id, status, parentId = null) => {
  const blanks = {
    name: null,
    startedAt: null,
    endedAt: null,
    result: null,
    error: null,
    costUsd: null,
    estimatedCostUsd: null,
    unpricedModels: [],
    earlierRuns: [],
  }
  return { ...blanks, id, status, parentId, usage, provider: "fake", rootId: "root", run: 1 }
}
const subagents = [
  ...Array.from({ length: 30 }, (_, n) => child(`c${n}`, "completed")),
  child("busy", "running", "c29"),
]
const crowd = { subagents, roots: [], tasks: [] }

test("a frame fits every height, and keeps its status line", () => {
  for (let height = 1; height < 40; height++) {
    const lines = renderLive(crowd, "status", style, height, 0)
    expect([lines.length <= height, lines.at(-1)]).toEqual([true, "status"])
  }
})

test("where room is short, the open children stay, with their parents", () => {
  const names = (height) =>
    renderLive(crowd, "", style, height, 0).flatMap((line) => /[✓●] (\w+)/.exec(line)?.[1] ?? [])
  expect(names(10)).toEqual(["c29", "busy"])
  expect(names(40)).toHaveLength(31)
})

test("a region goes back over the rows that it took, also after a resize, and skips a repeat", () => {
  const writes = []
  const stream = { columns: 20, write: (text) => writes.push(text) }
  const region = new LiveRegion(stream)
  region.draw(["a".repeat(20), ""])
  region.draw(["a".repeat(20), ""])
  region.draw(["b".repeat(20)])
  stream.columns = 8
  region.clear()
  expect(writes.map((text) => /^\r.\[(\d+)A/.exec(text)?.[1])).toEqual([undefined, "2", "3"])
})

test("plain lines follow a child through a change of name", () => {
  const listeners = []
  const view = progressView({ subscribe: (listener) => listeners.push(listener), onTask() {} }, style)
  for (const [name, status] of [
    ["docs", "pending"],
    ["Hume", "pending"],
    ["Hume", "running"],
    ["Hume", "failed"],
  ]) {
    listeners[0]({ subagent: { ...child("a", status), name } })
  }
  expect(view.drain()).toEqual(["○ docs  pending", "● Hume, was docs  running", "✗ Hume  failed"])
})
