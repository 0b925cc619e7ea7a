import { deepEqual, equal, match } from "node:assert/strict"
import { spawn } from "node:child_process"
import fs from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { describe, test } from "node:test"
import { pathToFileURL } from "node:url"
import { spawnClaude } from "../../dist/claude-adapter/index.js"
import { spawnCodex } from "../../dist/codex-adapter/index.js"
import { createRollcall } from "../../dist/node/index.js"
import { fakeProvider } from "../../dist/testkit/index.js"
import { COMMAND, envWith, folder, HOSTILE, install, IS_WINE, isGone, node, NODE_FOLDER } from "./support.mjs"
import { PRINT_ARGS, rollcall, start, until, write } from "./support.mjs"

const importOf = (path) => `import(${JSON.stringify(pathToFileURL(path))})`
const FAKE_CLAUDE = importOf("packages/cli/test/fake-claude.mjs")

describe("through npm's shim", () => {
  test("`run` runs Codex", async () => {
    const fake = await fakeProvider("recordings/recorded/codex.jsonl")
    const env = envWith(await install("codex", importOf(fake.bin)), NODE_FOLDER)
    const { code, stdout, stderr } = await rollcall(["run", "codex", "Task root: go.", "--json"], { env })
    await fake.close()
    equal(code, 0, stderr)
    deepEqual(
      JSON.parse(stdout).subagents.map(({ name, status }) => `${name} ${status}`),
      ["alpha completed", "deep completed"],
    )
  })

  test("`run` hands on its arguments unchanged", async () => {
    const env = { ...envWith(await install("claude", FAKE_CLAUDE)), PID_FILE: join(folder(), "pid"), PASSED: "passed" }
    const [cwd, arg] = [folder(), HOSTILE.join(" ")]
    const { stdout, stderr } = await rollcall(["run", "claude", "settings", "--cwd", cwd, "--", arg], { env })
    equal(stdout.trim().split("\n").at(-1), `${arg} ${cwd} passed`, stderr)
  })

  test("`record` passes on arguments, output and the exit code", async () => {
    const env = envWith(await install("agent", `${PRINT_ARGS}; process.exitCode = 7`))
    const file = join(folder(), "recording.jsonl")
    const { code, stdout, stderr } = await rollcall(["record", "-o", file, "--", "agent", ...HOSTILE], { env })
    deepEqual([code, stderr, JSON.parse(stdout)], [7, "", HOSTILE])
    match(fs.readFileSync(file, "utf8"), /a & echo b[^]*exited with code 7/)
  })

  test("`mcp` delegates", async (t) => {
    const env = { ...envWith(await install("claude", FAKE_CLAUDE)), PID_FILE: join(folder(), "pid") }
    const config = write(join(folder(), "config.json"), '{ "default": { "provider": "claude" } }')
    const server = spawn(process.execPath, [COMMAND, "mcp", "--config", config], { env })
    t.after(() => server.stdin.end())
    const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]()
    async function ask(method, params) {
      server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`)
      return (await answers.next()).value
    }
    const clientInfo = { name: "test", version: "1" }
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo })
    const call = async (name, args) =>
      JSON.parse(await ask("tools/call", { name, arguments: args })).result.structuredContent
    const { id } = await call("spawn_subagent", { name: "child", instructions: "bill" })
    equal((await call("wait_subagents", { ids: [id] })).subagents[0].result, "Done.")
  })
})

describe("the fake provider", () => {
  for (const [name, open, prompt] of [
    ["codex", spawnCodex, "Task root: go."],
    ["claude", spawnClaude, "[[actor:root]] Go."],
  ]) {
    test(`plays a Stop of ${name}`, async () => {
      const [tree, fake] = [createRollcall(), await fakeProvider(`recordings/recorded/${name}-stop.jsonl`)]
      const client = await open(tree, { bin: fake.bin })
      const running = new Set()
      tree.onTrace(({ signal, subagentId }) => signal === "run" && running.add(subagentId))
      const thread = await client.start()
      const turn = thread.send(prompt)
      await until(() => tree.list().filter(({ id }) => running.has(id)).length === 2)
      const { confirmed } = await thread.stop()
      deepEqual([confirmed.length, (await turn).status], [3, "interrupted"])
      await client.close()
      await fake.close()
    })
  }

  test("still answers after its stdin has ended", async () => {
    const fake = await fakeProvider("recordings/recorded/codex.jsonl")
    const { stderr } = await node([fake.bin])
    await fake.close().catch(() => {})
    match(stderr, /The client left without sending/)
  })
})

describe("no process is left", () => {
  const IDLE = "setTimeout(() => {}, 60_000)"
  /** Windows ends a child of Node with its parent, unless it is detached. */
  const parent = ({ detached }, then = IDLE) => ({
    bin: write(
      join(folder(), "parent.cjs"),
      `const options = { detached: ${detached}, stdio: "ignore" }
      console.log(require("node:child_process").spawn(process.execPath, ["-e", "${IDLE}"], options).pid)
      ${then}`,
    ),
  })

  async function assertCloseEnds(options) {
    const { pid, lines, close } = await start("agent", options)
    await until(() => lines.length === 1)
    deepEqual([pid, lines[0]].map(isGone), [false, false])
    await close()
    await until(() => [pid, lines[0]].every(isGone))
  }

  // Wine's taskkill refuses /t, so there this shows that its failure is heeded.
  test("of a provider that ignores the end of its stdin", () => assertCloseEnds(parent({ detached: false })))

  test("of one with a detached child", { skip: IS_WINE && "wine's taskkill has no /t" }, () =>
    assertCloseEnds(parent({ detached: true })),
  )

  test("by a provider that has exited", { skip: IS_WINE && "wine's PowerShell does nothing" }, async () => {
    const { lines, closed } = await start("agent", parent({ detached: true }, "process.exit(3)"))
    await closed
    equal(lines.length, 1)
    await until(() => isGone(lines[0]))
  })

  for (const [how, end] of Object.entries({ exits: "process.exit()", "is killed": "process.kill(process.pid)" })) {
    test(`by an app that ${how}`, async () => {
      const app = `
        const { start, until } = await ${importOf("integration/windows/support.mjs")}
        const { pid, lines } = await start("agent", ${JSON.stringify(parent({ detached: false }))})
        await until(() => lines.length === 1)
        process.stdout.write(JSON.stringify([pid, lines[0]]), () => ${end})`
      const { stdout } = await node([write(join(folder(), "app.mjs"), app)], {
        env: { ...process.env, TEMP: folder() },
      })
      await until(() => JSON.parse(stdout).every(isGone))
    })
  }
})
