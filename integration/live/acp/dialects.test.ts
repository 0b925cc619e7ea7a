// The real Grok and Qwen Code. Each runs once, and each test has a session of its own.

import { type AcpClient, spawnAcp } from "@agent-rollcall/acp-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest"
import { backgroundShellOf, scriptedAgent, spawnOf } from "../support/acp-agents.ts"
import { hang, promptOf, spendOf } from "../support/chat-model.ts"

describe.each(["grok", "qwen"] as const)("%s", (agent) => {
  const rollcall = createRollcall()
  const asked = new Set<string>()
  const diagnostics: Array<string> = []
  rollcall.onDiagnostic(({ message }) => diagnostics.push(message))
  let release = () => {}
  const released = new Promise<void>((resolve) => (release = resolve))
  const behind = (script: string) => spawnOf(agent, script, true)
  const done = { say: "Spawned." }
  const scripts = {
    waits: [{ calls: [behind("slow")] }, done],
    slow: [{ after: () => released, say: "Slow is done." }],
    pair: [{ calls: [behind("victim"), behind("spared")] }, done],
    victim: [hang],
    spared: [hang],
    tree: [{ calls: [behind("nester"), backgroundShellOf(agent, "tail -f /dev/null")] }, done],
    nester: [{ calls: [spawnOf(agent, "leaf", false)] }],
    leaf: [hang],
    front: [{ calls: [spawnOf(agent, "quick", false)] }, { calls: [spawnOf(agent, "stuck", false)] }],
    quick: [{ think: "Easy.", say: "Quick is done." }],
    stuck: [hang],
  }
  let scripted: Awaited<ReturnType<typeof scriptedAgent>>
  let client: AcpClient

  beforeAll(async () => {
    scripted = await scriptedAgent(agent, scripts)
    client = await spawnAcp(rollcall, { ...scripted.options, onRequest: ({ method }) => (asked.add(method), "allow") })
  })

  afterEach(() => {
    expect([...asked]).toEqual(["session/request_permission"])
    expect(diagnostics).toEqual([])
  })

  afterAll(async () => {
    await client?.close()
    await scripted?.close()
  })

  const child = (name: string) => rollcall.list().find((one) => one.name === name)
  const untilOpen = (script: string, count = 1) => expect.poll(() => scripted.model.openRequests(script)).toBe(count)

  async function run(script: string) {
    const thread = await client.start()
    expect(await thread.send(promptOf(script))).toMatchObject({ status: "completed" })
    return thread
  }

  test("a tree settles only after its child in the background, and the turn that this wakes", async () => {
    const thread = await run("waits")
    await untilOpen("slow")
    expect(child("slow")).toMatchObject({ status: "running", can: { stop: true } })
    expect(rollcall.isSettled(thread.id)).toBe(false)

    release()
    await thread.settled()
    expect(child("slow")).toMatchObject({ status: "completed", inferred: false, prompt: promptOf("slow") })
    expect(scripted.model.callsOf("waits")).toBeGreaterThan(2)
    expect(scripted.model.openRequests("waits")).toBe(0)
  })

  test("a Stop of one child spares its sibling, and a Stop of the idle root ends that", async () => {
    const thread = await run("pair")
    await Promise.all([untilOpen("victim"), untilOpen("spared")])
    const { id } = child("victim")
    expect(await rollcall.stop(id)).toMatchObject({ confirmed: [id], unconfirmed: [] })
    await untilOpen("victim", 0)
    expect([child("victim").status, child("spared").status]).toEqual(["interrupted", "running"])
    expect(scripted.model.openRequests("spared")).toBe(1)

    expect(await thread.stop()).toMatchObject({ unconfirmed: [] })
    expect(child("spared")).toMatchObject({ status: "interrupted", stoppedBy: "app" })
    await expect.poll(() => scripted.model.openRequests()).toBe(0)
    await thread.settled()
  })

  test("a Stop of the root reaches a grandchild and a command in the background", async () => {
    const thread = await run("tree")
    await untilOpen("leaf")
    expect(rollcall.tasks({ rootId: thread.id })).toMatchObject([{ kind: "shell", status: "running" }])

    expect(await thread.stop()).toMatchObject({ unconfirmed: [] })
    await expect.poll(() => scripted.model.openRequests()).toBe(0)
    expect(child("nester").status).toBe("interrupted")
    expect(child("leaf")).toMatchObject({ status: "interrupted", parentId: child("nester").id })
    expect(rollcall.tasks({ rootId: thread.id })).toMatchObject([{ status: "interrupted" }])
    await thread.settled()
  })

  test("a child in the foreground has exact usage, and Stop ends the next with its turn", async () => {
    const thread = await client.start()
    const turn = thread.send(promptOf("front"))
    await untilOpen("stuck")

    expect(child("quick")).toMatchObject({ status: "completed", result: "Quick is done." })
    expect(child("quick").usage).toMatchObject({ ...spendOf(1), complete: true })

    expect(await thread.stop()).toMatchObject({ unconfirmed: [] })
    expect([(await turn).status, child("stuck").status]).toEqual(["interrupted", "interrupted"])
    await expect.poll(() => scripted.model.openRequests()).toBe(0)
  })
})
