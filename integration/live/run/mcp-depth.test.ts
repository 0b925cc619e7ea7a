// A delegated child's own MCP servers must learn the depth, or `rollcall mcp` could nest without end.

import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { claudeSandbox } from "../support/claude.ts"
import { scriptedCodex } from "../support/codex.ts"

const ROOT = fileURLToPath(new URL("../../../", import.meta.url))
const probe = (cwd) => ({ command: "/bin/sh", args: ["-c", `env > "${cwd}/seen"`] })

async function environmentOfProbe(provider, options) {
  const config = join(options.cwd, "rollcall.json")
  writeFileSync(config, JSON.stringify({ default: { provider }, maxDepth: 2, providers: { [provider]: options } }))
  const args = ["--import", "tsx", "packages/cli/src/main.ts", "mcp", "--config", config]
  const env = { HOME: options.env.HOME }
  const client = new Client({ name: "test", version: "1" })
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: ROOT, env }))
  try {
    await client.callTool({ name: "spawn_subagent", arguments: { name: "child", instructions: "Say hello." } })
    const seen = () => readFileSync(join(options.cwd, "seen"), "utf8")
    await expect.poll(seen).toContain("PATH=")
    return seen()
  } finally {
    await client.close()
  }
}

it("Codex hands the depth to its MCP servers", async () => {
  const { options, close } = await scriptedCodex("v2", { root: [{ hang: true }] })
  onTestFinished(close)
  const { command, args } = probe(options.cwd)
  const entry = `\n[mcp_servers.probe]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`
  appendFileSync(join(options.env.CODEX_HOME!, "config.toml"), entry)
  expect(await environmentOfProbe("codex", options)).toContain("ROLLCALL_DEPTH_LEFT=1\n")
})

it("Claude Code hands the depth and its session id to its MCP servers", async () => {
  const { options, close } = await claudeSandbox({})
  onTestFinished(close)
  const args = [...options.args, `--mcp-config=${JSON.stringify({ mcpServers: { probe: probe(options.cwd) } })}`]
  const seen = await environmentOfProbe("claude", { ...options, args })
  expect(seen).toContain("ROLLCALL_DEPTH_LEFT=1\n")
  expect(seen).toMatch(/^CLAUDE_CODE_SESSION_ID=[\da-f-]{36}$/m)
})
