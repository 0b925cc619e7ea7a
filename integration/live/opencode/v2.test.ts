import { readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { createRollcall, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import { type AgentRequest, replay } from "@agent-rollcall/node"
import { connectOpenCode, opencode } from "@agent-rollcall/opencode-adapter"
import { createRecorder } from "@agent-rollcall/testkit"
import { expect, test } from "vitest"
import { hang, promptOf, spendOf, type Step } from "../support/chat-model.ts"
import { subagent, USD_PER_CALL } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const { join, calledFor, link, model, home, cwd, options } = await serve(2)
const done = { say: "Done." }
const background = { background: true }
const shell = (command: string, more: object = {}): Step => ({
  calls: [{ tool: "shell", input: { command, ...more } }],
})
const whole = async (rollcall: Rollcall, id = "") => {
  const { items, complete } = await rollcall.transcript(id)
  expect(complete).toBe(true)
  return items
}

async function expectQuiet(client: { request: (method: string) => Promise<unknown> }) {
  expect(await client.request("GET /api/session/active")).toEqual({ data: {} })
  await expect.poll(() => model.openRequests()).toBe(0)
}

test("a wrong password is named", async () => {
  await expect(connectOpenCode(createRollcall(), { ...options, password: "wrong" })).rejects.toThrow(Unauthorized)
})

test("a background child keeps its tree from settling, and so does the run that its end wakes", async () => {
  const [work, woken] = [latch(), latch()]
  const { client, rollcall, child } = await join({
    starter: [{ calls: [subagent("worker", background)] }, { say: "Started." }, { say: "Heard.", after: woken.after }],
    worker: [{ say: "Worked.", after: work.after }],
  })
  const thread = await client.start({ cwd, model: "scripted/m" })
  expect(await thread.send("starter")).toMatchObject({ status: "completed", result: "Started." })
  let hasSettled = false
  const settled = thread.settled().finally(() => (hasSettled = true))
  await calledFor("worker")
  await expect.poll(() => child("worker")).toMatchObject({ status: "running", prompt: promptOf("worker"), cwd })
  work.open()
  await expect.poll(() => model.callsOf("starter")).toBe(3)
  expect(hasSettled).toBe(false)
  woken.open()
  expect(await settled).toMatchObject({ status: "completed", result: "Heard." })
  // The fourth call made its title.
  await expect
    .poll(() => rollcall.root(thread.id))
    .toMatchObject({ title: "A title", usage: spendOf(4), turn: { steps: 4 } })
  expect(rollcall.root(thread.id)?.tree.costUsd).toBeCloseTo(5 * USD_PER_CALL)
  expect(child("worker")).toMatchObject({
    status: "completed",
    result: "Worked.",
    role: "general",
    model: "m",
    usage: { ...spendOf(1), complete: true },
    costUsd: USD_PER_CALL,
  })
})

test("Stop ends background children at any depth, their shells, and the runs that it wakes", async () => {
  const { start, client, rollcall, child } = await join(
    {
      boss: [{ calls: [subagent("middle", background), subagent("sleeper")] }, done, hang, hang, hang],
      middle: [{ calls: [subagent("deep", background)] }, hang, hang],
      deep: [{ say: "Still", ends: "never" }],
      sleeper: [shell("sleep 600", background), done, hang],
    },
    { onRequest: () => "allow" },
  )
  const thread = await start()
  await thread.send("boss")
  await calledFor("deep")
  expect(rollcall.tasks()).toMatchObject([
    { ownerId: child("sleeper")?.id, description: "sleep 600", status: "running" },
  ])
  const { confirmed, unconfirmed } = await thread.stop()
  expect(unconfirmed).toEqual([])
  expect(confirmed).toEqual(expect.arrayContaining([child("middle")?.id, child("deep")?.id]))
  expect(child("deep")).toMatchObject({ parentId: child("middle")?.id, status: "interrupted", stoppedBy: "app" })
  expect(rollcall.tasks()).toMatchObject([{ status: "interrupted", cause: "reported" }])
  await thread.settled()
  await expectQuiet(client)
  expect(await thread.request("GET /api/shell")).toMatchObject({ location: { directory: cwd }, data: [] })
})

test("a Stop reaches a child that began while the stream was down", async () => {
  const gap = latch()
  const limits = { stopOneMs: 2400 }
  const { start, client } = await join(
    { blind: [{ calls: [subagent("hidden", background)], after: gap.after }, hang, hang], hidden: [hang] },
    { reconnectDelayMs: 2 ** 30 },
    { limits },
  )
  const thread = await start()
  void thread.send("blind")
  await calledFor("blind")
  link.cut()
  link.mend()
  gap.open()
  await calledFor("hidden")
  expect((await thread.stop()).unconfirmed).toMatchObject([{ id: thread.id }])
  await expectQuiet(await join({}).then((other) => other.client))
  await client.close()
})

test("neither Stop nor an interrupt is lost right after the prompt", async () => {
  const { start, client } = await join({ hasty: [hang, hang], patient: [done] })
  const thread = await start()
  for (const end of [thread.stop, thread.interrupt]) {
    const turn = thread.send("hasty")
    await end()
    expect(await turn).toMatchObject({ status: "interrupted", cause: "reported" })
  }
  expect(await thread.send("patient")).toMatchObject({ status: "completed", result: "Done." })
  await expectQuiet(client)
})

test("children ask, and are allowed, denied and answered", async () => {
  const choices = ["Red", "Blue"].map((label) => ({ label, description: label }))
  const question = { tool: "question", input: { questions: [{ question: "Colour?", header: "C", options: choices }] } }
  const asked: Array<unknown> = []
  const { start, child } = await join(
    {
      asks: [{ calls: ["allowed", "denied", "curious", "broken"].map((name) => subagent(name)) }, done],
      allowed: [shell("echo hello"), done],
      denied: [shell("echo never")],
      curious: [{ calls: [question] }, done],
      broken: [{ fail: 400 }],
    },
    {
      onRequest({ kind, subagent, summary }: AgentRequest) {
        asked.push([subagent?.name, subagent?.waitingOn, summary])
        if (kind === "input") return { raw: { answer: { q0: "Blue" } } }
        return subagent?.name === "allowed" ? "allow" : "deny"
      },
    },
  )
  expect(await (await start()).send("asks")).toMatchObject({ usage: { ...spendOf(2), complete: true } })
  expect(asked.sort()).toEqual([
    ["allowed", "approval", "shell: echo hello"],
    ["curious", "input", "Colour?"],
    ["denied", "approval", "shell: echo never"],
  ])
  expect(["allowed", "denied", "curious", "broken"].map(child)).toMatchObject([
    { status: "completed" },
    { status: "interrupted", error: "The user declined this tool call" },
    { status: "completed" },
    { status: "failed", error: "scripted failure" },
  ])
  expect(JSON.stringify(model.requestsOf("curious")[1]?.messages.at(-1))).toContain("Blue")
})

test("a child is steered and given a new run, and a later client reads the same from the server", async () => {
  const first = latch()
  const { start, rollcall, child } = await join(
    {
      writer: [{ calls: [subagent("pen", { agent: "planner" })] }, done],
      pen: [{ think: "Let me see.", say: "First draft.", after: first.after }],
      steer: [{ say: "Steered." }],
      again: [{ say: "Once more." }],
    },
    {},
    { transcripts: true },
  )
  const drafts = new Map<string, string>()
  rollcall.onDelta(({ itemId, text }) => drafts.set(itemId, (drafts.get(itemId) ?? "") + text))
  const thread = await start()
  const turn = thread.send("writer")
  await calledFor("pen")
  await expect.poll(() => child("pen")?.status).toBe("running")
  const id = child("pen")?.id ?? ""
  await rollcall.send(id, "steer")
  first.open()
  await turn
  expect(child("pen")).toMatchObject({ run: 1, result: "Steered.", model: "deep", effort: "high" })
  await rollcall.send(id, "again")
  await expect.poll(() => child("pen")).toMatchObject({ run: 2, status: "completed", result: "Once more." })
  const items = await whole(rollcall, id)
  expect(items.map((item) => [item.run, "text" in item && item.text]).slice(1)).toEqual([
    [1, "Let me see."],
    [1, "First draft."],
    [1, "steer"],
    [1, "Steered."],
    [2, "again"],
    [2, "Once more."],
  ])
  expect(items.flatMap(({ id }) => drafts.get(id) ?? [])).toEqual([
    "Let me see.",
    "First draft.",
    "Steered.",
    "Once more.",
  ])

  const later = await join({})
  await (await later.client.resume(thread.threadId)).settled()
  const { status, run, result, usage, costUsd, prompt, spawnCallId } = child("pen") ?? {}
  expect(later.child("pen")).toMatchObject({ status, run, result, usage, costUsd, prompt, spawnCallId })
  expect(await whole(later.rollcall, id)).toEqual(items)
})

test("a prompt to a root at work gets the turn that answers it", async () => {
  const slow = latch()
  const thread = await (await join({ slow: [{ ...done, after: slow.after }], more: [{ say: "Both." }] })).start()
  void thread.send("slow")
  await calledFor("slow")
  const turn = thread.send("more")
  slow.open()
  expect(await turn).toMatchObject({ status: "completed", result: "Both." })
})

test("so does one that is sent before any event of the first has come", async () => {
  const script = { first: [done], second: [{ say: "Both." }] }
  const thread = await (await join(script)).start()
  const release = link.hold()
  const first = thread.send("first")
  await calledFor("first")
  // Time for its run to end, which only the held events would tell.
  await sleep(500)
  const second = thread.send("second")
  await calledFor("second")
  release()
  expect([(await first).result, (await second).result]).toEqual(["Done.", "Both."])
})

test("a fork is a root, and what it copied is not its spend", async () => {
  const { start, client, rollcall } = await join({
    origin: [{ calls: [subagent("heir")] }, done],
    heir: [done],
    forked: [done],
  })
  const thread = await start()
  await thread.send("origin")
  const { data } = Object(await thread.request(`POST /api/session/${thread.threadId}/fork`))
  const fork = await client.resume(data.id, { agent: "plan", model: "scripted/deep" })
  expect(await fork.send("forked")).toMatchObject({ status: "completed", usage: spendOf(1) })
  expect(model.requestsOf("forked")).toMatchObject([{ model: "deep" }])
  expect(rollcall.list()).toMatchObject([{ rootId: thread.id }])
})

test("catching up finds what ended, lived and asked in a gap, and its recording replays to the same", async () => {
  const path = `${home}/run.jsonl`
  const record = createRecorder(path)
  const gap = latch()
  const names = ["early", "unseen", "late", "stuck"]
  const { start, client, rollcall, child, ends } = await join(
    {
      gapped: [
        { calls: [subagent("early")] },
        { calls: [subagent("unseen"), subagent("stuck", background)] },
        { calls: [subagent("late")] },
        done,
        hang,
      ],
      early: [{ say: "In the gap.", after: gap.after }],
      unseen: [{ fail: 400 }],
      stuck: [hang],
      late: [shell("echo late"), done],
    },
    { record, onRequest: () => "allow", reconnectAttempts: Infinity },
  )
  const thread = await start()
  const turn = thread.send("gapped")
  await calledFor("early")
  await expect.poll(() => child("early")?.status).toBe("running")
  link.cut()
  gap.open()
  await calledFor("late")
  expect(child("early")?.status).toBe("running")
  link.mend()
  expect(await turn).toMatchObject({ status: "completed", usage: { ...spendOf(4), complete: true } })
  expect(child("early")).toMatchObject({ run: 1, result: "In the gap.", usage: { ...spendOf(1), complete: true } })
  expect(child("stuck")?.status).toBe("running")
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect(names.map(ends)).toEqual([["completed"], ["failed"], ["completed"], ["interrupted"]])
  await expectQuiet(client)
  await client.close()
  record.close()

  const recording = readFileSync(path, "utf8")
  const replayed = createRollcall()
  await replay(replayed, recording, { adapters: [opencode] })
  const untimed = ({ list }: Rollcall) =>
    list().map(({ startedAt, runStartedAt, lastActivityAt, endedAt, ...rest }) => rest)
  expect(untimed(replayed)).toEqual(untimed(rollcall))
  expect(recording).not.toContain(options.password)
})
