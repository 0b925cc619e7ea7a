// Makes recordings/saved/qwen/ again: npx tsx integration/live/record/keep-qwen.ts

import { execFile } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { spawnAcp } from "@agent-rollcall/acp-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { ROOT } from "../../../scripts/checkout.ts"
import { backgroundShellOf, scriptedAgent, spawnOf } from "../support/acp-agents.ts"
import { type Call, hang, promptOf, type Scripts } from "../support/chat-model.ts"

type Agent = Awaited<ReturnType<typeof scriptedAgent>>

const spawn = (script: string, isBackground = false): Call => ({ ...spawnOf("qwen", script, isBackground), id: script })
const send = (script: string, message: string): Call => ({
  tool: "send_message",
  input: { task_id: `general-purpose-${script}`, message },
})
const look: Call = { tool: "glob", input: { pattern: "*.txt" } }

async function until(holds: () => boolean): Promise<void> {
  while (!holds()) await sleep(100)
  await sleep(1500)
}

function keep(name: string, home: string): void {
  const [from, to] = [join(home, ".qwen"), join(ROOT, "recordings/saved/qwen", name)]
  const disguised = (text: string) =>
    text.replaceAll(home, "/demo").replaceAll(home.replaceAll(/[^a-zA-Z\d]/g, "-"), "-demo")
  rmSync(to, { recursive: true, force: true })
  for (const file of readdirSync(from, { recursive: true, encoding: "utf8" })) {
    if (!/^projects.*\.(?:jsonl|meta\.json)$/.test(file)) continue
    const path = join(to, disguised(file))
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, disguised(readFileSync(join(from, file), "utf8")))
  }
}

/** `play` calls `save` at the moment that is to be kept. */
async function scene(name: string, scripts: Scripts, play: (agent: Agent, save: () => void) => Promise<void>) {
  const agent = await scriptedAgent("qwen", scripts)
  await play(agent, () => keep(name, agent.options.env.HOME))
  await agent.close()
}

async function overAcp({ options }: Agent) {
  const client = await spawnAcp(createRollcall(), { ...options, onRequest: () => "allow" })
  const thread = await client.start()
  return { client, thread, turn: thread.send(promptOf("root")) }
}

const nested: Scripts = {
  root: [{ calls: [spawn("lead"), spawn("broken")] }, { say: "All back." }],
  lead: [{ say: "Asking two.", calls: [spawn("good"), spawn("bad")] }, { say: "One of two." }],
  good: [{ think: "Look first.", calls: [look] }, { say: "Nothing there." }],
  bad: [{ fail: 400 }],
  broken: [{ say: "Looking.", calls: [look] }, { fail: 400 }],
}
await scene("nested", nested, async (agent, save) => {
  const { client, turn } = await overAcp(agent)
  await turn
  await client.close()
  save()
})

const stuck: Scripts = {
  root: [{ calls: [spawn("quick"), spawn("lead")] }],
  quick: [{ say: "Done at once." }],
  lead: [{ calls: [spawn("leaf")] }],
  leaf: [{ say: "Looking.", calls: [look] }, hang],
}
await scene("cancel", stuck, async (agent, save) => {
  const { client, thread } = await overAcp(agent)
  await until(() => agent.model.callsOf("leaf") === 2)
  // The files are now as a process that is killed leaves them.
  keep("killed", agent.options.env.HOME)
  await thread.stop()
  await client.close()
  save()
})

const background: Scripts = {
  root: [
    { calls: [spawn("twice", true), spawn("stopped", true), backgroundShellOf("qwen", "true")] },
    { after: () => sleep(3000), calls: [send("twice", "Once more.")] },
    { after: () => sleep(3000), calls: [{ tool: "task_stop", input: { task_id: "general-purpose-stopped" } }] },
  ],
  twice: [{ say: "First answer." }, { say: "Second answer." }],
  stopped: [hang],
}
await scene("background", background, async (agent, save) => {
  const { client, thread, turn } = await overAcp(agent)
  await turn
  await thread.settled()
  await until(() => agent.model.openRequests() === 0)
  await client.close()
  save()
})

const headless: Scripts = {
  root: [{ calls: [spawn("steered", true), spawn("broken", true)] }, { calls: [send("steered", "Be brief.")] }],
  steered: [{ after: () => sleep(3000), say: "A long answer." }, { say: "Brief & <done>." }],
  broken: [{ fail: 400 }],
}
await scene("headless", headless, async ({ options: { bin, cwd, env } }, save) => {
  const running = promisify(execFile)(bin, ["--yolo", "-p", promptOf("root")], { cwd, env })
  running.child.stdin?.end()
  await running
  save()
})
