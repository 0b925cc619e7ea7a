import { expect, test } from "vitest"
import { call, report, say, tokens, working } from "./harness.ts"

test.each([true, false])("text after the last figure leaves usage complete only if it is counted: %s", (isCounted) => {
  const { push, get } = working()
  push(call("a", "m1", tokens(100, 10)), say("a", "Done.", { isCounted }), report("a"))
  expect(get("a")).toMatchObject({ result: "Done.", usage: { inputTokens: 100, complete: isCounted } })
})
