// `rollcall run` on the agents that command.test.ts leaves out.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { beforeAll, expect, it, onTestFinished } from "vitest"
import { ROOT } from "../../../scripts/checkout.ts"
import { run } from "../../../scripts/run.ts"
import { scriptedAgent, spawnOf } from "../support/acp-agents.ts"
import { hang, promptOf } from "../support/chat-model.ts"
import { scriptedCopilot, task } from "../support/copilot.ts"
import { processIn, subagent } from "../support/opencode.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { startSandbox } from "../support/sandbox.ts"

beforeAll(() => run("npm", ["run", "build"], ROOT))

const scriptsWith = (call) => ({ root: [{ calls: [call] }, { say: "Started." }], child: [hang] })

/** With no terminal to ask on, an agent that asks before it spawns needs `args` that tell it not to. */
const SCENES = {
  async opencode() {
    const sandbox = await startSandbox(scriptsWith(subagent("child", { background: true })))
    const { args, ...options } = processIn(sandbox, 2)
    return { ...sandbox, options, args }
  },
  copilot: async () => ({ ...(await scriptedCopilot(scriptsWith(task("child")))), args: [] }),
  qwen: async () => ({
    ...(await scriptedAgent("qwen", scriptsWith(spawnOf("qwen", "child", true)))),
    args: ["--yolo"],
  }),
  grok: async () => ({
    ...(await scriptedAgent("grok", scriptsWith(spawnOf("grok", "child", true)))),
    args: ["--always-approve"],
  }),
}

it.each(Object.keys(SCENES))("%s: the command stays for a background child, and Ctrl-C ends it all", async (name) => {
  const { model, options, args, close } = await SCENES[name]()
  const flags = ["--json", "--bin", options.bin, "--cwd", options.cwd]
  const words = [join(ROOT, "dist/bin/rollcall.js"), "run", name, promptOf("root"), ...flags, "--", ...args]
  const child = spawn(process.execPath, words, { env: options.env })
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  onTestFinished(async () => {
    child.kill()
    await ended
    await close()
  })
  await expect
    .poll(() => [model.openRequests("child"), model.callsOf("root") > 1], { timeout: 45_000 })
    .toEqual([1, true])
  const processes = processTree(child.pid)
  child.kill("SIGINT")

  const [[code], stdout, stderr] = await ended
  expect([code, stderr]).toEqual([130, expect.stringMatching(/^Stopped\. Confirmed by .*child.*\.\n/)])
  expect(JSON.parse(stdout).subagents).toMatchObject([{ status: "interrupted" }])
  await expect.poll(() => [model.openRequests(), stillRunning(processes)]).toEqual([0, []])
})
