import { expect, test } from "vitest"
import { setUp, VERSIONS } from "./harness.ts"

test.each(VERSIONS)("a Codex %s child that runs out of output tokens has failed", async (version) => {
  const { spawn, child } = await setUp(version, {
    root: [{ spawn: ["long"] }, { wait: ["long"] }],
    long: [{ text: "Half of", isCutOff: true }],
  })
  const thread = await (await spawn()).start()
  await thread.send("Delegate.").then(thread.settled)
  expect(child("long")).toMatchObject({
    status: "failed",
    result: null,
    error: expect.stringContaining("max_output_tokens"),
  })
})
