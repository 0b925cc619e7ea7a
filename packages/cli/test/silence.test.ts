import { expect, test } from "vitest"
import { codex, jsonl, rollcall } from "./support.ts"

const UNKNOWN_SPAWN = {
  method: "item/completed",
  params: { threadId: "root", item: { type: "delegation", id: "call-1", tool: "spawnAgent", status: "completed" } },
}

test("an input that shows no spawn has no subagents", async () => {
  const outcome = await rollcall(["replay"], { input: jsonl([codex.root()]) })
  expect(outcome).toMatchObject({ stdout: "No subagents.\n", stderr: "", code: 0 })
})

test.each([[[]], [["--keep-open"]]])("a spawn that gave no child is printed, with %j", async (flags) => {
  const { stdout, stderr, code } = await rollcall(["replay", ...flags], { input: jsonl([codex.root(), UNKNOWN_SPAWN]) })
  expect(stderr).toMatch(/:2: The call "call-1" spawned a subagent that could not be read/)
  expect({ stdout, code }).toEqual({ stdout: expect.stringContaining("there may be some"), code: 0 })
})

test("many damaged lines do not crowd it out", async () => {
  const input = jsonl([codex.root(), UNKNOWN_SPAWN]) + "{torn\n".repeat(30)
  const { stderr } = await rollcall(["replay"], { input })
  expect(stderr).toContain('"call-1" spawned')
  expect(stderr).toContain("10 more not shown, of 31 diagnostics")
})
