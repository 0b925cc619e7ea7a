// The line that `--explain` blames for usage that is not complete.

import { createRollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { findUsageGap } from "../src/views/explain-usage.ts"
import { linesOf, rollcall } from "./support.ts"

/** Each frame is one signal about the child `a`. */
const adapter = {
  name: "toy",
  detect: () => true,
  open: () => ({ translate: (signal) => ({ threadId: "a", signals: [{ id: "a", ...signal }] }) }),
}

function blamedIn(signals) {
  const tree = createRollcall()
  const steps = []
  tree.onTrace((trace) => trace.subagentId === "a" && steps.push({ trace }))
  const connection = tree.attach(adapter)
  connection.signal([
    { type: "root", id: "root" },
    { type: "register", id: "a", parentId: "root" },
  ])
  for (const signal of signals) connection.push(signal)
  connection.end()
  const found = findUsageGap(tree.get("a"), steps)
  return found && `${found.step.trace.line}: ${found.words}`
}

const tokens = { inputTokens: 10, cachedInputTokens: 0, outputTokens: 1 }
const call = (messageId, exact = true) => ({ type: "call", messageId, tokens, exact })
const say = (id, more) => ({ type: "output", item: { kind: "text", id, role: "assistant", text: "Hi." }, ...more })
const run = (key) => ({ type: "run", run: { key, sorts: true } })
const done = { type: "report", status: "completed" }
const failed = { type: "report", status: "failed" }

test.each([
  [/^4: The model worked here, and no final figure/, [say("1"), call("1"), run("1"), say("2"), say("3"), done]],
  [/^3: The figure of this model call is provisional/, [say("1"), call("1"), call("2", false), call("3"), done]],
  [/^4: It spent something here/, [say("1"), call("1"), say("2"), { type: "gap", reason: "partly_reported" }, done]],
  [/^1: A model call failed here, and was tried again/, [{ type: "output", retrying: true }, call("1"), done]],
  [/^2: It ended here as failed/, [call("1"), failed, failed]],
  [/^2: It ended here, and no line gave a figure/, [say("1"), done]],
  [/^2: This is the last that was heard of it/, [say("1"), call("1")]],
  [/^2: The provider gave only a sum here/, [say("1"), { type: "unsplit", totalTokens: 5 }, done]],
  [/^3: A new run .* had ended as failed/, [run("1"), failed, run("2"), call("1"), done]],
  [/^3: A new run .* had not reported its end/, [run("1"), call("1"), run("2"), call("2"), done]],
  [/^1: This first total includes/, [{ type: "total", tokens, inherited: { ...tokens, outputTokens: 0 } }, done]],
])("it finds %s", (expected, signals) => expect(blamedIn(signals)).toMatch(expected))

test("no line is blamed for usage that is complete", () => {
  expect(blamedIn([call("1"), say("1", { isCounted: true }), done])).toBeUndefined()
})

test("the command names the file and the line", async () => {
  const file = "recordings/pi/retry-json.jsonl"
  const { stdout } = await rollcall(["replay", file, "--explain", "call_a"])
  expect(linesOf(stdout).at(-1)).toBe(`${file}:18  A model call failed or was dropped here.`)
})
