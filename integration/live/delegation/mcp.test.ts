import { execFile } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { beforeAll, expect, onTestFinished, test } from "vitest"
import { ROOT } from "../../../scripts/checkout.ts"
import { run } from "../../../scripts/run.ts"
import { latch, VERSIONS } from "../codex/harness.ts"
import { claudeSandbox, promptFor, say, use } from "../support/claude.ts"
import { scriptedCodex } from "../support/codex.ts"

const COMMAND = join(ROOT, "dist/bin/rollcall.js")

beforeAll(() => run("npm", ["run", "build"], ROOT), 180_000)

test.each(VERSIONS)("Claude delegates to Codex %s over MCP, and one cancel ends its whole tree", async (version) => {
  const codex = await scriptedCodex(version, {
    root: [{ spawn: ["native"] }, { hang: true }],
    native: [{ hang: true }],
  })
  const grown = latch()
  /** The model knows only what the tools have told it. */
  const lastAnswer = () => {
    const blocks = JSON.parse(claude.model.requests.findLast(({ actor }) => actor === "main").messages)
    const { content } = blocks.flatMap((message) => message.content).findLast(({ type }) => type === "tool_result")
    return JSON.parse(/\{.*\}/.exec(typeof content === "string" ? content : content[0].text)[0])
  }
  const claude = await claudeSandbox({
    main: [
      [use("mcp__rollcall__spawn_subagent", { name: "review", instructions: "Review it.", role: "reviewer" })],
      () => grown.after().then(() => [use("mcp__rollcall__cancel_subagent", { id: lastAnswer().id })]),
      [say("Cancelled.")],
    ],
  })
  const [config, db] = [join(claude.options.cwd, "rollcall.json"), join(claude.options.cwd, "rollcall.db")]
  const roles = { reviewer: [{ provider: "codex" }] }
  writeFileSync(config, JSON.stringify({ default: { provider: "claude" }, roles, providers: { codex: codex.options } }))
  const server = { command: process.execPath, args: [COMMAND, "mcp", "--config", config, "--db", db] }
  const args = [...claude.options.args, `--mcp-config=${JSON.stringify({ mcpServers: { rollcall: server } })}`]
  const client = await spawnClaude(createRollcall(), { ...claude.options, args, onRequest: () => "allow" })
  onTestFinished(async () => {
    await client.close()
    claude.close()
    codex.close()
  })
  async function tree() {
    const { stdout } = await promisify(execFile)(process.execPath, [COMMAND, "show", "--db", db, "--json"])
    return JSON.parse(stdout).subagents
  }

  const thread = await client.start()
  await expect.poll(() => thread.request("mcp_status")).toMatchObject({ mcpServers: [{ status: "connected" }] })
  const turn = thread.send(promptFor("main"))
  await expect.poll(lastAnswer).toMatchObject({ name: "review" })
  await expect.poll(codex.model.open).toEqual(["native", "root"])
  const rootId = thread.threadId
  await expect.poll(tree).toMatchObject([
    { name: "review", origin: "app", provider: "codex", role: "reviewer", rootId, parentId: null, status: "running" },
    { id: codex.model.threadIdOf("native"), origin: "provider", rootId, parentId: lastAnswer().id, status: "running" },
  ])

  const requests = codex.model.requests.length
  grown.open()
  expect(await turn).toMatchObject({ status: "completed", result: "Cancelled." })
  expect(lastAnswer()).toMatchObject({ status: "cancelled" })
  await expect.poll(tree).toMatchObject([
    { status: "cancelled", cause: "cancel_requested", usage: { ...codex.model.usageOf("root"), complete: false } },
    { status: "interrupted", inferred: false },
  ])
  await sleep(1000)
  expect(codex.model.open()).toEqual([])
  expect(codex.model.requests).toHaveLength(requests)
  expect(claude.model.requests.filter(({ actor }) => actor === "main")).toHaveLength(3)
})
