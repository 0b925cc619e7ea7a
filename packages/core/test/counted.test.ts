import { expect, test } from "vitest"
import { call, report, run, say, tokens, working } from "./harness.ts"

test.each([true, false])("text after the last figure leaves usage complete only if it is counted: %s", (isCounted) => {
  const { push, get } = working()
  push(call("a", "m1", tokens(100, 10)), say("a", "Done.", { isCounted }), report("a"))
  expect(get("a")).toMatchObject({ result: "Done.", usage: { inputTokens: 100, complete: isCounted } })
})

test.each(["call_abandoned", "partly_reported"])("no later figure or run fills a gap: %s", (reason) => {
  const { push, get } = working()
  push({ type: "gap", id: "a", reason }, call("a", "m1", tokens(100, 10)), report("a"))
  push(run("a", "t2"), call("a", "m2", tokens(200, 10)), report("a"))
  expect(get("a")).toMatchObject({ run: 2, usage: { inputTokens: 300, complete: false, incompleteReason: reason } })
})
