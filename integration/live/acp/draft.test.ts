import { expect, test } from "vitest"
import { setUp } from "./harness.ts"

/** A client with these gets the earlier draft from codex-acp. */
const capabilities = { _meta: { jetbrains: { air: { version: 1, capabilities: ["nativeSubagentSessions"] } } } }

test("the children of codex-acp's earlier draft complete, and are stopped with their root", async () => {
  const { spawn, rollcall, diagnostics, openChildren } = await setUp("v2", {
    root: [{ spawn: ["quick"] }, { wait: ["quick"] }, { spawn: ["slow"] }, { hang: true }],
    quick: [{ text: "Found it.", after: 300 }],
    slow: [{ hang: true }],
  })
  const kinds = new Set<string | undefined>()
  const onFrame = (frame: unknown) =>
    void kinds.add(/"sessionUpdate":"(subagent_\w+)"/.exec(JSON.stringify(frame))?.[1])
  const thread = await (await spawn({ capabilities, onFrame })).start()
  const turn = thread.send("Delegate.")
  await expect.poll(openChildren).toEqual(["slow"])
  await expect
    .poll(() => rollcall.list())
    .toMatchObject([{ status: "completed", result: "Found it." }, { status: "running" }])
  expect((await thread.stop()).unconfirmed).toEqual([])
  await turn
  expect(rollcall.list()[1]).toMatchObject({ status: "interrupted", cause: "reported" })
  expect([...kinds].filter(Boolean)).toEqual(["subagent_spawned", "subagent_state_update"])
  expect(diagnostics).toEqual([])
})
