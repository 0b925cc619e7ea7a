// KEEP_RECORDINGS=1 writes the frames of the first test to the fixtures of the adapter.

import { writeFileSync } from "node:fs"
import { createRollcall, type Delta, type GuardTrip, type TranscriptItem } from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { expect, test } from "vitest"
import { hang, spendOf } from "../support/chat-model.ts"
import { task, USD_PER_CALL } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const { join, calledFor, model, link, cwd, home } = await serve()
const done = { say: "Done." }
const look = { tool: "read", input: { filePath: cwd } }
const usd = (calls: number) => expect.closeTo(calls * USD_PER_CALL, 9)
const outline = (items: ReadonlyArray<TranscriptItem>) =>
  items.map((item) => `${item.run} ${item.kind === "text" ? `${item.role}: ${item.text}` : item.kind}`)

test("a child is steered and given a new run, and its transcript is the same live and after a restart", async () => {
  const [steered, approved] = [latch(), latch()]
  const todos = [
    { content: "Look", status: "completed", priority: "high" },
    { content: "Report", status: "in_progress", priority: "low" },
  ]
  const bash = { tool: "bash", input: { command: "echo hello", description: "Greet" } }
  const frames: Array<unknown> = []
  const { start, rollcall, child, ends } = await join(
    {
      panel: [{ calls: [task("survey", { subagent_type: "planner" })] }, done],
      survey: [
        { think: "First a plan.", calls: [bash, { tool: "todowrite", input: { todos } }] },
        { say: "Nearly there.", after: steered.after },
      ],
      "Be brief.": [{ fail: 400 }],
      "Try again.": [{ think: "Once more.", say: "All is well." }],
    },
    {
      onRequest: () => approved.after().then(() => "allow"),
      onFrame: (frame, { owner }) => void (owner !== "connection" && frames.push(frame)),
    },
  )
  const live: Array<TranscriptItem> = []
  const deltas: Array<Delta> = []
  rollcall.onTranscript(({ item }) => {
    live.push(item)
    // So the first call ends after the second.
    if (item.kind === "plan") approved.open()
  })
  rollcall.onDelta((delta) => deltas.push(delta))
  const thread = await start()
  const turn = thread.send("panel")
  await expect.poll(() => model.callsOf("survey"), { timeout: 45_000 }).toBe(2)
  const id = child("survey")!.id
  expect(child("survey")).toMatchObject({ can: { stop: true, send: true }, cwd, model: "deep", effort: "high" })
  await rollcall.send(id, "Be brief.")
  await expect.poll(() => outline(live)).toContain("1 user: Be brief.")
  steered.open()
  await turn
  expect(child("survey")).toMatchObject({ run: 1, status: "failed", can: { stop: false, send: true } })

  await rollcall.send(id, "Try again.")
  await expect.poll(() => ends("survey")).toEqual(["failed", "completed"])
  expect(child("survey")).toMatchObject({
    run: 2,
    result: "All is well.",
    earlierRuns: [{ run: 1, status: "failed", cause: "reported", error: expect.stringContaining("scripted failure") }],
  })
  const session = await thread.request(`GET /session/${id}`)
  expect(session).toMatchObject({ agent: "planner", model: { id: "deep", variant: "high" }, cost: usd(3) })
  expect(child("survey")?.costUsd).toEqual(usd(3))
  expect(live.find(({ kind }) => kind === "plan")).toMatchObject({
    steps: [
      { text: "Look", status: "completed" },
      { text: "Report", status: "in_progress" },
    ],
  })
  expect(outline(live).slice(-6)).toEqual([
    "1 tool_result",
    "1 user: Be brief.",
    "1 assistant: Nearly there.",
    "2 user: Try again.",
    "2 reasoning",
    "2 assistant: All is well.",
  ])
  const written = live.filter((item) => item.kind === "reasoning" || (item.kind === "text" && item.role !== "user"))
  const joined = ({ id, kind }: TranscriptItem) =>
    deltas.flatMap((delta) => (delta.itemId === id && delta.kind === kind ? [delta.text] : [])).join("")
  expect(written).toMatchObject(written.map((item) => ({ text: joined(item) })))
  expect(written).toHaveLength(4)

  const whole = { items: live, next: null, complete: true, incompleteReason: null }
  expect(await rollcall.transcript(id)).toEqual(whole)
  for (const transcripts of [false, true]) {
    const later = await join({}, {}, { transcripts })
    await later.client.resume(thread.threadId)
    expect(await later.rollcall.transcript(id)).toEqual(whole)
    expect(later.child("survey")).toMatchObject({ run: 2, costUsd: usd(3), earlierRuns: [{ status: "failed" }] })
  }

  if (!process.env.KEEP_RECORDINGS) return
  const keep = (name: string, rows: ReadonlyArray<unknown>) =>
    writeFileSync(
      new URL(`../../../packages/opencode-adapter/test/fixtures/${name}.jsonl`, import.meta.url),
      rows.map((row) => `${JSON.stringify(row).replaceAll(home.slice(1), "demo")}\n`).join(""),
    )
  keep("steered-events", frames)
  keep("steered-messages", [await thread.request(`GET /session/${id}/message`)].flat())
})

test("a steer that comes during a child's last step keeps its run open, and a Stop right after a send is not lost", async () => {
  const steered = latch()
  const { start, rollcall, child, ends } = await join({
    brief: [{ calls: [task("draft")] }, done],
    draft: [{ say: "A draft.", after: steered.after }],
    shorter: [{ say: "Short." }],
    endless: [hang],
  })
  const thread = await start()
  const turn = thread.send("brief")
  await calledFor("draft")
  await expect.poll(() => child("draft")?.status).toBe("running")
  const id = child("draft")!.id
  await rollcall.send(id, "shorter")
  await expect.poll(async () => outline((await rollcall.transcript(id)).items)).toContain("1 user: shorter")
  steered.open()
  await turn
  expect(child("draft")).toMatchObject({ run: 1, result: "Short.", usage: { ...spendOf(2), complete: true } })

  await rollcall.send(id, "endless")
  expect(await thread.stop()).toEqual({ confirmed: [id], unconfirmed: [] })
  expect(ends("draft")).toEqual(["completed", "interrupted"])
  expect(child("draft")).toMatchObject({ stoppedBy: "app", earlierRuns: [{ result: "Short.", stoppedBy: null }] })
  await expect.poll(model.openRequests).toBe(0)
})

test("the dollars of child, root and tree are OpenCode's own, and a fork's are only its own", async () => {
  const { client, rollcall, child } = await join({
    priced: [{ calls: [task("one"), task("two")] }, done],
    one: [done],
    two: [{ calls: [look] }, done],
    forked: [done],
  })
  const thread = await client.start({ cwd })
  expect(rollcall.root(thread.id)).toMatchObject({ title: null, cwd })
  await thread.send("priced")
  const costOf = async (id = "") => Number(fieldsOf(await thread.request(`GET /session/${id}`)).cost)
  const [own, one, two] = [await costOf(thread.id), await costOf(child("one")?.id), await costOf(child("two")?.id)]
  expect([own, one, two]).toEqual([usd(2), usd(1), usd(2)])
  expect([child("one")?.costUsd, child("two")?.costUsd]).toEqual([usd(1), usd(2)])
  await expect
    .poll(() => rollcall.root(thread.id))
    .toMatchObject({ title: "A title", model: "m", state: "idle", costUsd: usd(2), tree: { costUsd: usd(5) } })

  const fork = await client.resume(String(fieldsOf(await thread.request(`POST /session/${thread.id}/fork`)).id))
  await fork.send("forked")
  expect(rollcall.root(fork.id)?.costUsd).toEqual(usd(1))
})

test("a cap on a root's dollars stops its tree", async () => {
  const spin = Array.from({ length: 40 }, (_, offset) => ({ calls: [{ ...look, input: { filePath: cwd, offset } }] }))
  const { start, rollcall, child } = await join(
    {
      costly: [{ calls: [task("spender"), task("idler")] }],
      spender: [{ ...spin[0], after: () => calledFor("idler") }, ...spin.slice(1)],
      idler: [hang],
    },
    {},
    { guard: { usdPerRoot: 2.5 * USD_PER_CALL, action: "stop" } },
  )
  const trips: Array<GuardTrip> = []
  rollcall.onGuard((trip) => trips.push(trip))
  const thread = await start()
  expect(await thread.send("costly")).toMatchObject({ status: "interrupted" })
  await thread.settled()
  expect(trips).toMatchObject([{ cap: "usdPerRoot", reached: usd(3), action: "stop" }])
  for (const name of ["spender", "idler"])
    expect(child(name)).toMatchObject({ status: "interrupted", stoppedBy: "guard" })
  await expect.poll(model.openRequests).toBe(0)
  expect(await thread.request("GET /session/status")).toEqual({})
  expect(model.callsOf("spender")).toBeLessThan(spin.length)
})

test("a transcript is whole across a gap, and across OpenCode's pages", async () => {
  const gap = latch()
  const { start, rollcall, child } = await join(
    {
      gapped: [{ calls: [task("writer")] }, { ...done }],
      writer: [{ think: "Unseen.", calls: [look], after: gap.after }, done],
    },
    { reconnectAttempts: Infinity },
    { transcripts: true },
  )
  const thread = await start()
  const turn = thread.send("gapped")
  await calledFor("writer")
  await expect.poll(() => child("writer")?.status).toBe("running")
  link.cut()
  gap.open()
  await expect.poll(() => model.callsOf("gapped")).toBe(2)
  link.mend()
  await turn
  const id = child("writer")!.id
  const kept = await rollcall.transcript(id)
  expect(kept.complete).toBe(true)
  expect(outline(kept.items)).toEqual([
    "1 user: writer",
    "1 reasoning",
    "1 tool_call",
    "1 tool_result",
    "1 assistant: Done.",
  ])

  const notes = Array.from({ length: 101 }, (_, n) => `Note ${n}`)
  for (const text of notes) {
    await thread.request(`POST /session/${id}/message`, { noReply: true, parts: [{ type: "text", text }] })
  }
  const later = createRollcall()
  const limits: Array<unknown> = []
  const connection = later.attach(opencode, {
    request: (method, params) => (limits.push(params.limit), thread.request(method, params)),
  })
  connection.declareRoot(thread.threadId)
  await connection.catchUp()
  limits.length = 0
  const { items } = await later.transcript(id)
  expect(limits).toEqual([100, 100])
  expect(outline(items)).toEqual([...outline(kept.items), ...notes.map((note) => `2 user: ${note}`)])
})
