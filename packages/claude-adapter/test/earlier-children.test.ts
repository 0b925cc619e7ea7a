import { createRollcall, type Diagnostic } from "@agent-rollcall/core"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { spawnClaude } from "../src/index.ts"
import { ended, init, result, started } from "./frames.ts"

const SESSION = "aaaaaaaa-0000-4000-8000-000000000001"
const at = (second: number) => Date.UTC(2026, 0, 1, 0, 0, second)

function save(path: string, rows: Array<object>, more = {}): void {
  const stamp = (second: number) => ({ sessionId: SESSION, uuid: `u${second}`, timestamp: new Date(at(second)) })
  writeFileSync(path, rows.map((row, index) => `${JSON.stringify({ ...stamp(index), ...more, ...row })}\n`).join(""))
}
const prompt = { type: "user", message: { role: "user", content: "Go." } }
const answer = (id: string) => ({
  type: "assistant",
  message: {
    id,
    content: [{ type: "text", text: id }],
    stop_reason: "end_turn",
    usage: { input_tokens: 100, output_tokens: 5 },
  },
})

async function scene() {
  const home = mkdtempSync(join(tmpdir(), "rollcall-resume-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const project = join(home, "projects", "any")
  const folder = join(project, SESSION, "subagents")
  mkdirSync(folder, { recursive: true })
  const rollcall = createRollcall({ limits: { graceMs: 0 } })
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const bin = fileURLToPath(new URL("fake-claude.mjs", import.meta.url))
  const env = { PATH: process.env.PATH, CLAUDE_CONFIG_DIR: home }
  const client = await spawnClaude(rollcall, { bin, env, prefix: "p:", exactUsage: false })
  onTestFinished(client.close)
  function saveRuns(...runs: Array<string>): void {
    save(join(project, `${SESSION}.jsonl`), [prompt])
    writeFileSync(
      join(folder, "agent-a1.meta.json"),
      JSON.stringify({ description: "Job", spawnDepth: 1, toolUseId: "c" }),
    )
    save(
      join(folder, "agent-a1.jsonl"),
      runs.flatMap((id) => [prompt, answer(id)]),
      { isSidechain: true, agentId: "a1" },
    )
  }
  return { rollcall, client, diagnostics, saveRuns }
}

it("lists an earlier child with its own times, and takes only its new spend on the next resume", async () => {
  const { rollcall, client, saveRuns } = await scene()
  saveRuns("one", "two")
  await (await client.resume(SESSION, { rootId: "chat" })).close()
  const child = { id: "p:a1", rootId: "chat", name: "Job", status: "completed", run: 2, result: "two" }
  expect(rollcall.list()).toMatchObject([
    { ...child, startedAt: at(0), endedAt: at(3), usage: { inputTokens: 200, complete: true } },
  ])
  saveRuns("one", "two", "three")
  await client.resume(SESSION, { rootId: "chat" })
  expect(rollcall.list()).toMatchObject([{ id: "p:a1", usage: { inputTokens: 300 } }])
})

it("does not take the saved figure for that of a later run", async () => {
  const { rollcall, client, saveRuns } = await scene()
  saveRuns("one")
  const thread = await client.resume(SESSION)
  await thread.send(JSON.stringify([init(), started("a1"), ended("a1"), result()]))
  expect(rollcall.list()).toMatchObject([{ run: 2, result: "found", usage: { inputTokens: 100, complete: false } }])
})

it("says so when the session's file is not found", async () => {
  const { rollcall, client, diagnostics } = await scene()
  const thread = await client.resume(SESSION)
  expect(diagnostics).toMatchObject([{ code: "missing_file" }])
  expect(rollcall.subtreeUsage(thread.id).complete).toBe(false)
})
