import { readFileSync } from "node:fs"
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

test("a total that lacks a subagent is marked as a lower bound", async () => {
  const text = readFileSync("recordings/demo/codex-nested.jsonl", "utf8")
  expect((await rollcall(["replay"], { input: text })).stdout).not.toContain("≥")
  const { stdout } = await rollcall(["replay"], { input: text + jsonl([UNKNOWN_SPAWN]) })
  expect(stdout).toMatch(/≥[\d.]+k tokens in[^]*subagents may be missing/)
})

test("a filter that leaves nothing does not deny that there are subagents", async () => {
  const { stdout } = await rollcall(["replay", "recordings/demo/codex-nested.jsonl", "--status", "failed"])
  expect(stdout).toBe("No subagents match.\n")
})

const CHILD = "01a2ab86-4785-75f1-8c6d-ae638e976ada"
const saved = (type, payload) => ({ timestamp: "2026-07-01T09:00:00.000Z", type, payload })
const item = { type: "collabAgentToolCall", id: "c", tool: "hire", status: "completed", receiverThreadIds: [CHILD] }

test.each([
  ["live", [codex.root(), { method: "item/completed", params: { threadId: "root", item } }]],
  [
    "saved",
    [
      saved("session_meta", { id: "root" }),
      saved("response_item", { type: "function_call", name: "hire", arguments: "{}", call_id: "c" }),
      saved("response_item", {
        type: "function_call_output",
        call_id: "c",
        output: JSON.stringify({ agent_id: CHILD, nickname: "Ohm" }),
      }),
    ],
  ],
])("a %s spawn under a wholly new name is printed", async (_, frames) => {
  const { stdout, stderr } = await rollcall(["replay"], { input: jsonl(frames) })
  expect(stderr).toContain(CHILD)
  expect(stdout).toContain("there may be some")
})
