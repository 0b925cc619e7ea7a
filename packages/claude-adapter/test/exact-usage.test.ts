import { createRollcall } from "@agent-rollcall/core"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { claude } from "../src/index.ts"
import { ExactUsage } from "../src/live/exact-usage.ts"

function scene() {
  const home = mkdtempSync(join(tmpdir(), "rollcall-usage-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const folder = join(home, "projects", "any", "s", "subagents")
  mkdirSync(folder, { recursive: true })
  const rollcall = createRollcall()
  const connection = rollcall.attach(claude)
  const exact = new ExactUsage(connection, { CLAUDE_CONFIG_DIR: home }, 1e6)
  const task = { type: "system", session_id: "s", task_id: "a", task_type: "local_agent", status: "completed" }
  const message = { content: [{ type: "text", text: "Done." }], usage: { input_tokens: 100, output_tokens: 7 } }
  const rowsOf = (id: string) => [
    { type: "user", message: { content: "Go." } },
    { type: "assistant", message: { ...message, id, stop_reason: "end_turn" } },
  ]
  return {
    exact,
    usage: () => rollcall.get("a")?.usage,
    save(...runs: Array<string>) {
      const lines = runs.flatMap(rowsOf).map((row) => JSON.stringify(row))
      writeFileSync(join(folder, "agent-a.jsonl"), `${lines.join("\n")}\n`)
    },
    see(frame: Record<string, unknown>) {
      connection.push({ ...task, ...frame })
      exact.see({ ...task, ...frame })
    },
    run(id: string) {
      for (const subtype of ["task_started", "task_notification"]) {
        connection.push({ ...task, subtype, run_id: id })
        exact.see({ ...task, subtype, run_id: id })
      }
    },
  }
}

it("changes nothing when the file is missing", async () => {
  const { exact, run, usage } = scene()
  run("1")
  const before = usage()
  await exact.finish()
  expect(usage()).toEqual(before)
})

it("waits for a late file, and does not take the first run's figure for the second's", async () => {
  const { exact, run, save, usage } = scene()
  run("1")
  setTimeout(() => save("1"), 20)
  await expect.poll(usage).toMatchObject({ inputTokens: 100, outputTokens: 7, complete: true })
  run("2")
  await exact.finish()
  expect(usage()).toMatchObject({ inputTokens: 100, complete: false })
  save("1", "2", "3")
  run("3")
  await exact.finish()
  expect(usage()).toMatchObject({ inputTokens: 300, outputTokens: 21, complete: true })
})

it("follows the file of a child at work, and counts each request once, by the file or the wire", async () => {
  const { exact, see, save, usage } = scene()
  onTestFinished(() => exact.finish())
  const request = (id: string) =>
    see({
      type: "assistant",
      agent_id: "a",
      message: { id, content: [], usage: { input_tokens: 100, output_tokens: 1 } },
    })
  see({ subtype: "task_started", run_id: "2" })
  request("2")
  save("1", "2")
  await expect.poll(usage, { timeout: 10_000 }).toMatchObject({ inputTokens: 200, outputTokens: 14, complete: false })
  request("2")
  request("3")
  expect(usage()).toMatchObject({ inputTokens: 300, outputTokens: 15 })
  save("1", "2", "3")
  await expect.poll(usage, { timeout: 10_000 }).toMatchObject({ inputTokens: 300, outputTokens: 21 })
})
