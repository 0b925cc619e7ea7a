import { expect, test } from "vitest"
import { progressBar } from "../src/terminal/redraw.ts"
import { rollcall } from "./support.ts"

test.each([
  [["--status", "failed"], 1],
  [["--root", "14c3"], 3],
  [["--until", "2001-01-01"], 0],
  [["--since", "2001-01-01T10:00Z"], 6],
])("%j selects from a folder of recordings", async (filter, count) => {
  const { stdout } = await rollcall(["replay", "recordings/demo", "--json", ...filter])
  expect(JSON.parse(stdout).subagents).toHaveLength(count)
})

test.each([
  ["03/04/2026", "one clear meaning"],
  ["3m", "one clear meaning"],
  ["2026-02-30", "does not exist"],
])("the time %s is refused", async (time, cause) => {
  expect(await rollcall(["sessions", "--since", time])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  })
})

test("--last says where it looked", async () => {
  const env = { HOME: "/absent", CODEX_HOME: "/absent/codex", CLAUDE_CONFIG_DIR: "/absent/claude" }
  const { code, stderr } = await rollcall(["replay", "--last"], { env })
  const others = "/absent/.local/share/opencode, /absent/.copilot, /absent/.qwen or /absent/.gemini"
  expect(code).toBe(1)
  expect(stderr).toBe(`rollcall: No session with subagents is in /absent/codex, /absent/claude, ${others}.\n`)
})

test.each([true, false])("a progress bar needs a long read and a terminal: %s", (isTTY) => {
  const written: Array<string> = []
  let now = 0
  const bar = progressBar({ isTTY, columns: 80, write: (text) => written.push(text) }, () => now)
  bar.update({ bytes: 1e6, totalBytes: 4e6 })
  now = 1000
  bar.update({ bytes: 2e6, totalBytes: 4e6 })
  expect(written).toEqual(isTTY && process.env.TERM !== "dumb" ? [expect.stringContaining("2 of 4 MB")] : [])
})
