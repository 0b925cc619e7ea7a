import { copilot, spawnCopilot } from "@agent-rollcall/copilot-adapter"
import { RequestRejected, SendRefused } from "@agent-rollcall/core"
import { type AgentRequest, replayPath } from "@agent-rollcall/node"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { afterAll, afterEach, expect, onTestFinished, test } from "vitest"
import { latch } from "../codex/harness.ts"
import { hang, promptOf, spendOf } from "../support/chat-model.ts"
import { bash, task } from "../support/copilot.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { startCopilot, watch } from "./harness.ts"

const [scout, steered, first] = [latch(), latch(), latch()]
const done = { say: "Done." }
const ASYNC = { mode: "async" }

const { client, model, rollcall, diagnostics, answers, child, idOf, ...box } = await startCopilot(
  {
    survey: [{ calls: [task("scout")] }, done],
    scout: [
      { think: "First the files.", calls: [bash("echo found")] },
      { ...scout, say: "Two files." },
      { say: "No more." },
    ],
    busy: [{ calls: [task("left"), task("right")] }, done],
    left: [{ calls: [task("deep", "sync")] }],
    deep: [{ calls: [bash("sleep 301", ASYNC)] }, hang],
    right: [hang],
    shells: [{ calls: [bash("sleep 302", ASYNC), bash("sleep 33", { ...ASYNC, detach: true }), task("leaver")] }, done],
    leaver: [{ calls: [bash("sleep 304", ASYNC)] }, done],
    ask: [{ calls: [{ tool: "ask_user", input: { question: "Which?" } }] }, { calls: [task("toucher", "sync")] }, done],
    toucher: [{ calls: [bash("touch no")] }, { calls: [bash("touch yes")] }, { calls: [bash("touch never")] }],
    steer: [{ calls: [task("steered")] }, done],
    steered: [{ ...steered, say: "One." }, { say: "Two." }],
    first: [{ ...first, say: "First." }],
    second: [{ say: "Second." }],
    stuck: [{ calls: [task("survivor")] }, hang, hang],
    survivor: [hang],
    cut: [hang],
    next: [{ say: "Next." }],
    refused: [{ fail: 400 }],
    keep: [{ calls: [task("kept", "sync")] }, done],
    kept: [{ think: "Hm.", say: "Looking.", calls: [bash("echo kept")] }, { say: "Kept." }],
    crash: [{ calls: [task("victim")] }, done],
    victim: [hang],
  },
  { prices: { scripted: { input: 2, cachedInput: 1, output: 10 } } },
)
afterAll(box.close)
afterEach(() => expect(diagnostics.splice(0)).toEqual([]))

const openRequests = (script?: string) => expect.poll(() => model.openRequests(script))

test("a background child keeps its tree from settling until its root has been told, and then takes a follow-up", async () => {
  const deltas: Array<string> = []
  onTestFinished(rollcall.onDelta(({ kind, itemId, text }) => deltas.push(`${kind} ${itemId} ${text}`)))
  const thread = await client.start({ rootId: "mine" })
  expect(await thread.send(promptOf("survey"))).toMatchObject({ rootId: "mine", status: "completed", result: "Done." })
  await expect.poll(() => model.callsOf("scout")).toBe(2)
  expect(child("scout")).toMatchObject({ status: "running", rootId: "mine", prompt: promptOf("scout"), cwd: box.cwd })
  expect(rollcall.isSettled("mine")).toBe(false)

  scout.open()
  expect(await thread.settled()).toMatchObject({ status: "completed", result: "Noted." })
  expect(child("scout")).toMatchObject({ result: "Two files.", usage: { ...spendOf(2), complete: true } })
  expect(child("scout")?.estimatedCostUsd).toBeCloseTo((2 * (60 * 2 + 40 + 10 * 10)) / 1e6, 9)

  await rollcall.send(idOf("scout"), "And?")
  await thread.settled()
  expect(child("scout")).toMatchObject({ run: 2, status: "completed", inferred: false, result: "No more." })
  expect(rollcall.root("mine")?.tree.usage).toEqual({ ...spendOf(7), complete: true, incompleteReason: null })

  const { items, complete } = await rollcall.transcript(idOf("scout"))
  expect(items.map(({ kind, run }) => `${run} ${kind}`).join()).toBe(
    "1 text,1 reasoning,1 tool_call,1 tool_result,1 text,2 text,2 text",
  )
  expect(complete).toBe(true)
  expect(deltas).toEqual(
    expect.arrayContaining([
      `reasoning ${items[1]?.id} First`,
      `tool_result ${items[3]?.id} found\n`,
      `text ${items[4]?.id} Two`,
    ]),
  )
})

test("Stop of a child ends its subtree and their shells, and Stop of the root leaves the model no open request", async () => {
  const thread = await client.start()
  await thread.send(promptOf("busy"))
  await expect.poll(() => model.callsOf("deep")).toBe(2)
  await openRequests("right").toBe(1)
  await expect.poll(() => box.task("sleep 301")).toMatchObject({ status: "running", ownerId: idOf("deep") })

  expect(await rollcall.stop(idOf("left"))).toEqual({ confirmed: [idOf("left"), idOf("deep")], unconfirmed: [] })
  expect(child("deep")).toMatchObject({ status: "interrupted", stoppedBy: "app", can: { send: false } })
  expect(box.task("sleep 301")?.status).toBe("interrupted")
  await openRequests("deep").toBe(0)
  expect([child("right")?.status, model.openRequests()]).toEqual(["running", 1])
  await expect(rollcall.send(idOf("left"), "Go on.")).rejects.toThrow(SendRefused)

  expect(await thread.stop()).toEqual({ confirmed: [idOf("right")], unconfirmed: [] })
  await openRequests().toBe(0)
  expect(await thread.send("Still there?")).toMatchObject({ status: "completed" })
})

test("a shell has a Stop of its own, and a tree's Stop ends those that are detached or a finished child's", async () => {
  const thread = await client.start()
  await thread.send(promptOf("shells"))
  await thread.settled()
  const statuses = () => ["sleep 302", "sleep 33", "sleep 304"].map((command) => box.task(command)?.status)
  expect(rollcall.root(thread.id)).toMatchObject({ state: "monitoring", taskCount: 3 })

  const { id = "" } = box.task("sleep 302") ?? {}
  expect(await rollcall.stop(id)).toEqual({ confirmed: [id], unconfirmed: [] })
  expect(statuses()).toEqual(["interrupted", "running", "running"])
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect(statuses()).toEqual(["interrupted", "interrupted", "interrupted"])
  expect(child("leaver")?.status).toBe("completed")
})

test("the app answers a question and approvals, and one that Stop overtakes is withdrawn", async () => {
  const held: Array<AgentRequest> = []
  answers.set("Which?", () => ({ raw: { answer: "The blue one", wasFreeform: true } }))
  answers.set("touch no", () => "deny")
  answers.set("touch never", (request) => new Promise(() => held.push(request)))
  const thread = await client.start()
  const turn = thread.send(promptOf("ask"))
  await expect.poll(() => held.length).toBe(1)
  expect(held[0]).toMatchObject({ kind: "approval", rootId: thread.id, subagent: { name: "toucher" } })
  expect(child("toucher")).toMatchObject({ status: "waiting", waitingOn: "approval" })
  expect(rollcall.root(thread.id)?.state).toBe("needs_input")
  expect(JSON.stringify(model.requestsOf("ask")[1]?.messages.at(-1))).toContain("The blue one")

  await rollcall.stop(idOf("toucher"))
  expect(held[0]?.signal.aborted).toBe(true)
  expect(await turn).toMatchObject({ status: "completed" })
  expect(["no", "yes", "never"].filter((file) => existsSync(join(box.cwd, file)))).toEqual(["yes"])
})

test("a message to a child that is giving its answer begins its next run, and the tree does not settle in between", async () => {
  const thread = await client.start()
  await thread.send(promptOf("steer"))
  await openRequests("steered").toBe(1)
  await rollcall.send(idOf("steered"), "Once more.")
  steered.open()
  await thread.settled()
  expect(child("steered")).toMatchObject({ run: 2, result: "Two.", earlierRuns: [{ result: "One." }] })
})

test("each prompt gets its own turn: one that is queued, interrupted, dropped by Stop or refused by the model", async () => {
  const thread = await client.start()
  const turns = [thread.send(promptOf("first"))]
  await openRequests("first").toBe(1)
  turns.push(thread.send(promptOf("second")))
  first.open()
  expect((await Promise.all(turns)).map(({ result }) => result)).toEqual(["First.", "Second."])

  const interrupted = thread.send(promptOf("stuck"))
  await openRequests().toBe(2)
  await expect.poll(() => child("survivor")?.status).toBe("running")
  await thread.interrupt()
  expect([(await interrupted).status, child("survivor")?.status]).toEqual(["interrupted", "running"])

  const stopped = [thread.send("Again.")]
  await expect.poll(() => model.callsOf("stuck")).toBe(3)
  stopped.push(thread.send("Queued."))
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect((await Promise.all(stopped)).map(({ status }) => status)).toEqual(["interrupted", "interrupted"])
  await openRequests().toBe(0)

  expect(await thread.send(promptOf("refused"))).toMatchObject({ status: "failed", error: "400 scripted failure" })
})

test("a prompt that follows an interrupt at once runs, and the tree does not settle before it", async () => {
  const thread = await client.start()
  const cut = thread.send(promptOf("cut"))
  await openRequests("cut").toBe(1)
  await thread.interrupt()
  const turns = await Promise.all([cut, thread.send(promptOf("next")), thread.settled()])
  expect(turns).toMatchObject([{ status: "interrupted" }, { result: "Next." }, { result: "Next." }])
})

test("a turn that cannot begin fails with the reason, and so does a resume of no session", async () => {
  const thread = await client.start({ params: { provider: undefined } })
  expect(await thread.send("Hello.")).toMatchObject({ status: "failed", error: expect.stringContaining("token") })
  const roots = rollcall.roots().length
  await expect(client.resume("no-such-session")).rejects.toThrow(RequestRejected)
  expect(rollcall.roots()).toHaveLength(roots)
})

test("a closed thread's saved session gives the same tree and transcript, and it can be resumed", async () => {
  const thread = await client.start()
  await thread.send(promptOf("keep"))
  const transcript = await rollcall.transcript(idOf("kept"))
  await thread.close()
  expect(child("kept")?.can.send).toBe(false)

  const saved = watch()
  await replayPath(saved.rollcall, join(box.home, ".copilot/session-state", thread.threadId), { adapters: [copilot] })
  const { id, status, result, usage, prompt, startedAt, endedAt } = child("kept") ?? {}
  expect(saved.rollcall.list()).toMatchObject([{ id, status, result, usage, prompt, startedAt, endedAt }])
  expect((await saved.rollcall.transcript(idOf("kept"))).items).toEqual(transcript.items)
  expect(saved.diagnostics).toEqual([])

  const resumed = await client.resume(thread.threadId)
  expect(await resumed.send("Back again.")).toMatchObject({ rootId: thread.id, status: "completed" })
  expect(rollcall.list({ rootId: thread.id })).toHaveLength(1)
})

test("a crash ends the open child, and close leaves no process", async () => {
  const other = watch()
  const doomed = await spawnCopilot(other.rollcall, box.options)
  onTestFinished(doomed.close)
  await (await doomed.start()).send(promptOf("crash"))
  await openRequests("victim").toBe(1)
  process.kill(doomed.pid, "SIGKILL")
  await doomed.closed
  expect(other.child("victim")).toMatchObject({ status: "interrupted", cause: "process_exited" })

  const processes = processTree(client.pid)
  await client.close()
  expect((await client.closed).exit).toMatchObject({ wasClosed: true })
  expect(stillRunning(processes)).toEqual([])
})
