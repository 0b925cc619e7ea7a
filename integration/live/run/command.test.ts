import { spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { ROOT } from "../../../scripts/checkout.ts"
import { run } from "../../../scripts/run.ts"
import { agent, claudeSandbox, say, shell } from "../support/claude.ts"
import { scriptedCodex } from "../support/codex.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { commandLine, ENDLESS, endlessClaude, endlessCodex, isFullGrown } from "./scenes.ts"

beforeAll(() => run("npm", ["run", "build"], ROOT))

async function start(provider, opening, ...flags) {
  const sandbox = await opening
  const child = spawn(process.execPath, [...commandLine(provider, sandbox), ...flags], { env: sandbox.options.env })
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, stderr]) => ({ code, stdout, stderr }),
  )
  onTestFinished(async () => {
    child.kill()
    await ended
    sandbox.close()
  })
  return { sandbox, child, ended }
}

const codex = (version) => ({
  provider: "codex",
  endless: () => endlessCodex(version, 0),
  refusing: () => scriptedCodex(version, { root: [{ http: 400 }] }),
  outlived: () =>
    scriptedCodex(version, { root: [{ spawn: ["slow"] }, { text: "Done." }], slow: [{ text: "Late.", after: 800 }] }),
})

const claude = {
  provider: "claude",
  endless: () => endlessClaude(0),
  refusing: () => claudeSandbox({ root: ["refuse"] }),
  // Claude wakes the root when a background child ends, and that turn has the answer.
  outlived: () =>
    claudeSandbox({
      root: [[agent("slow", "background")], [say("Started.")], [say("Done.")]],
      slow: [() => sleep(800, [say("Late.")])],
    }),
}

describe.each([
  ["Codex v1", codex("v1")],
  ["Codex v2", codex("v2")],
  ["Claude", claude],
])("rollcall run, %s", (_, { provider, endless, refusing, outlived }) => {
  async function fullGrown(...flags) {
    const running = await start(provider, endless(), ...flags)
    await expect.poll(() => isFullGrown(running.sandbox)).toBe(true)
    return { ...running, processes: processTree(running.child.pid) }
  }

  it("stays for a child that outlives the root's turn, then prints the answer", async () => {
    const { ended } = await start(provider, outlived())
    expect(await ended).toEqual({
      code: 0,
      stdout: expect.stringMatching(/completed {2}Late\.\n\nDone\.\n$/),
      stderr: "",
    })
  })

  it("--max-tokens ends a run that would never end", async () => {
    const { code, stdout, stderr } = await (await start(provider, endless(), "--json", "--max-tokens", "3000")).ended
    expect([code, stderr]).toEqual([1, expect.stringMatching(/The run passed --max-tokens 3000 by .*tokens\.\n$/)])
    const [root] = JSON.parse(stdout).roots
    expect(root).toMatchObject({ state: "idle", openCount: 0, title: expect.any(String), cwd: expect.any(String) })
    expect(root.tree.usage.inputTokens + root.tree.usage.outputTokens).toBeGreaterThan(3000)
  })

  it("Ctrl-C stops a tree three deep, and leaves no process", async () => {
    const { sandbox, child, ended, processes } = await fullGrown("--json")
    child.kill("SIGINT")
    const { code, stdout, stderr } = await ended
    const stopped = JSON.parse(stdout).subagents.filter(({ status }) => status !== "completed")
    expect(code).toBe(130)
    expect(stopped).toMatchObject(ENDLESS.map(() => ({ status: "interrupted", cause: "reported" })))
    expect(stderr).toMatch(/^Stopped\. Confirmed by \w+ \(the root\)(, [^,\n]+){3}\.\n$/)
    expect(processes.length).toBeGreaterThan(1)
    await expect.poll(() => [sandbox.model.open(), stillRunning(processes)]).toEqual([[], []])
  })

  it("a provider that is killed is one message", async () => {
    const { ended, processes } = await fullGrown()
    process.kill(processes[1], "SIGKILL")
    expect(await ended).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^rollcall: \w+ was killed by SIGKILL.*\n$/),
    })
    await expect.poll(() => stillRunning(processes)).toEqual([])
  })

  it("a failed turn is one message", async () => {
    const { ended } = await start(provider, refusing())
    expect(await ended).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^rollcall: The turn failed: .*400.*\n$/),
    })
  })
})

it("with no terminal, a child's approval is declined", async () => {
  const root = [[agent("writer", "foreground")], [say("Done.")]]
  const { ended } = await start("claude", claudeSandbox({ root, writer: [[shell("touch made.txt", "foreground")]] }))
  expect(await ended).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Declined a request from writer, .*touch made/),
  })
})
