import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, it, onTestFinished, vi } from "vitest"
import { rollcall, ROOT } from "./support.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-mcp-"))
afterAll(() => rmSync(folder, { recursive: true }))
let count = 0
const fresh = () => join(folder, String(count++))

function fileOf(text) {
  const path = fresh()
  writeFileSync(path, text)
  return path
}

async function serve({ args = [] as Array<string>, env = {} } = {}) {
  const [pidFile, envFile] = [fresh(), fresh()]
  const bin = join(ROOT, "packages/cli/test/fake-claude.mjs")
  const config = {
    default: { provider: "claude" },
    roles: { reviewer: [{ provider: "codex" }], parrot: [{ provider: "acp-parrot" }] },
    providers: {
      claude: { bin, env: { PID_FILE: pidFile, ENV_FILE: envFile } },
      codex: { bin: join(folder, "absent") },
      "acp-parrot": { bin: process.execPath, args: [join(ROOT, "packages/acp-adapter/test/fake-agent.mjs")] },
    },
  }
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(ROOT, "dist/bin/rollcall.js"), "mcp", "--config", fileOf(`\uFEFF${JSON.stringify(config)}`), ...args],
    env,
  })
  const client = new Client({ name: "test", version: "1" })
  await client.connect(transport)
  onTestFinished(() => client.close())
  const call = async (name, args) =>
    JSON.parse(JSON.stringify((await client.callTool({ name, arguments: args })).structuredContent))
  const spawn = (instructions, more = {}) => call("spawn_subagent", { name: "child", instructions, ...more })
  const ended = async ({ id }) => (await call("wait_subagents", { ids: [id] })).subagents[0]
  /** The scenario `hang` starts the native children a and b. */
  const nativesRun = () =>
    vi.waitFor(async () => expect((await call("subagent_status", { id: "b" })).status).toBe("running"), {
      timeout: 20_000,
    })
  return { client, transport, call, spawn, ended, nativesRun, pidFile, envFile }
}

it("runs a child under the caller's session, declines its approvals, and hands on the depth", async () => {
  const { spawn, ended, envFile } = await serve({ env: { CLAUDE_CODE_SESSION_ID: "session", CLAUDECODE: "1" } })
  expect(await ended(await spawn("approval"))).toMatchObject({ rootId: "session", result: "The answer was deny." })
  expect(JSON.parse(readFileSync(envFile, "utf8"))).toMatchObject({ ROLLCALL_DEPTH_LEFT: "3" })
  expect(readFileSync(envFile, "utf8")).not.toMatch(/CLAUDECODE|SESSION_ID/)
  const { status, error } = await ended(await spawn("look", { role: "reviewer" }))
  expect([status, error]).toEqual(["failed", expect.stringContaining("absent was not found")])
  expect(error).toContain("give its path as `providers.codex.bin` in the config.")
})

it("runs a child on any ACP command", async () => {
  const { spawn, ended } = await serve()
  const child = await ended(await spawn("Hello.", { role: "parrot" }))
  expect(child).toMatchObject({ provider: "acp-parrot", status: "completed", result: "Hello." })
})

it("refuses to spawn when no depth is left", async () => {
  const { spawn } = await serve({ env: { ROLLCALL_DEPTH_LEFT: "0" } })
  expect((await spawn("hang")).error).toContain("nest any deeper")
})

it("waits for a native descendant, and cancels it alone", async () => {
  const { spawn, call, ended, nativesRun } = await serve()
  await spawn("hang")
  await nativesRun()
  const waiting = ended({ id: "a" })
  expect((await call("cancel_subagent", { id: "a" })).status).toBe("interrupted")
  expect((await waiting).status).toBe("interrupted")
  expect((await call("wait_subagents", { ids: ["b"], timeout_ms: 10 })).subagents[0].status).toBe("running")
})

it.each(["the end of stdin", "SIGTERM"])("cancels every child at %s, and leaves no process", async (how) => {
  const db = fresh()
  const { client, transport, spawn, nativesRun, pidFile } = await serve({ args: ["--db", db, "--caller", "mine"] })
  const { id } = await spawn("hang")
  await nativesRun()
  const closed = new Promise<void>((resolve) => (client.onclose = resolve))
  if (how === "SIGTERM") process.kill(transport.pid!, how)
  else await client.close()
  await closed
  expect(() => process.kill(Number(readFileSync(pidFile, "utf8")), 0)).toThrow("ESRCH")
  const { subagents } = JSON.parse((await rollcall(["show", "--db", db, "--json"])).stdout)
  expect(subagents).toMatchObject([
    { id, rootId: "mine", status: "cancelled" },
    { status: "interrupted" },
    { status: "interrupted" },
  ])

  const again = await serve({ args: ["--db", db, "--caller", "mine"] })
  expect((await again.call("subagent_status", { id })).error).toContain("You have no subagent")
  expect(await again.ended(await again.spawn("settings"))).toMatchObject({ rootId: "mine", status: "completed" })
  expect((await again.ended({ id })).status).toBe("cancelled")
})

it.each([
  ['{"default": {"provider": "pi"}}', '"acp" or "acp-NAME", actual "pi"\n'],
  ['{"providers": {"codx": {}}}', 'providers.codx: Expected "codex", "claude",'],
  ['{"roles": {"a": [{"provider": "acp-mine"}]}}', "roles.a.0.provider: give its command in providers.acp-mine.bin"],
  ['{"roles": {"reviewer": []}}', "roles.reviewer:"],
  ['{"providers": {"codex": {"binn": "x"}}}', "providers.codex.binn: is unexpected"],
  ["{}", '"default" or "roles"'],
  ["{", "is not JSON"],
])("names what is wrong in the config %s", async (text, fault) => {
  const outcome = await rollcall(["mcp", "--config", fileOf(text)])
  expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(fault) })
})
