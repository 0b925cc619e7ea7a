// Each way in which Codex spends without a figure, live and in what it saved.

import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, test } from "vitest"
import { latch, setUp, VERSIONS } from "./harness.ts"
import { configure, readSaved, turnBy, withFeature } from "./spend.ts"

const ABANDONED = { complete: false, incompleteReason: "call_abandoned" }
const PARTLY = { complete: false, incompleteReason: "partly_reported" }

describe.each(VERSIONS)("a message to a child of Codex %s", (version) => {
  test.each([
    ["reasons", "in its first call", []],
    ["remarks", "in its first call", []],
    ["reasons", "in a later call", [{ shell: "true" }]],
  ] as const)("drops the call while it %s %s", async (how, _, earlier) => {
    const [busy, told] = [latch(), latch()]
    const think = () => (busy.open(), told.after())
    const { spawn, child, model, options, rollcall, exactUsage } = await setUp(version, {
      root: [
        { spawn: ["worker"] },
        { tell: "worker", after: () => busy.after().then(() => sleep(300)) },
        { wait: ["worker"], after: async () => told.open() },
      ],
      worker: [...earlier, { [how]: think, text: "Never sent." }],
    })
    const client = await spawn()
    const thread = await client.start()
    const turn = await thread.send("Delegate.").then(thread.settled)
    await client.close()
    expect(model.requests.filter(({ outcome }) => outcome === "aborted")).toMatchObject([{ agent: "worker" }])
    const expected = { status: "completed", usage: { ...model.usageOf("worker"), ...ABANDONED } }
    expect(child("worker")).toMatchObject(expected)
    expect(rollcall.subtreeUsage(thread.id)).toMatchObject(ABANDONED)
    expect(turn.usage).toMatchObject(exactUsage("root"))
    expect((await readSaved(options)).rollcall.list()).toMatchObject([expected])
  })

  test("costs nothing while its tool runs", async () => {
    const { spawn, child, options, exactUsage } = await setUp(version, {
      root: [
        { spawn: ["worker"] },
        { tell: "worker", after: () => expect.poll(() => child("worker")?.activity).toMatch(/^Running/) },
        { shell: "touch told" },
        { wait: ["worker"] },
      ],
      worker: [
        { reasons: 0, shell: "until [ -e told ]; do sleep 0.1; done" },
        { reasons: 0, text: "Done." },
      ],
    })
    const client = await spawn()
    const thread = await client.start()
    await thread.send("Delegate.").then(thread.settled)
    await client.close()
    expect(child("worker")?.usage).toMatchObject(exactUsage("worker"))
    expect((await readSaved(options)).rollcall.list()).toMatchObject([{ usage: exactUsage("worker") }])
  })
})

test.each([
  ["v1", { complete: true }],
  ["v2", ABANDONED],
] as const)("a child of Codex %s that ends while its root reasons leaves the root %j", async (version, usage) => {
  const busy = latch()
  async function think() {
    busy.open()
    await expect.poll(() => child("worker")?.status).toBe("completed")
    await sleep(300)
  }
  const { spawn, child, options, model } = await setUp(version, {
    root: [{ spawn: ["worker"] }, { reasons: think, text: "Thought." }],
    worker: [{ text: "Done.", after: busy.after }],
  })
  const client = await spawn()
  const thread = await client.start()
  const turn = await thread.send("Delegate.")
  await client.close()
  expect(turn.usage).toMatchObject({ ...model.usageOf("root"), ...usage })
  expect((await readSaved(options)).turns.get(thread.id)?.usage).toEqual(turn.usage)
})

describe("a root", () => {
  type Root = Awaited<ReturnType<typeof open>>

  async function open(steps: Parameters<typeof setUp>[1][string], config = (text: string) => text, params = {}) {
    const all = await setUp("v1", { root: steps })
    configure(all.options, config)
    const client = await all.spawn()
    return { ...all, client, thread: await client.start({ params }) }
  }

  async function usages({ thread, client, options }: Root) {
    const live = (await thread.settled()).usage
    await client.close()
    return { live, saved: (await readSaved(options)).turns.get(thread.id)?.usage }
  }

  const both = (usage: object) => ({ live: usage, saved: usage })

  test("that is steered before its model has answered loses that call", async () => {
    const root = await open([{ shell: "true" }, { after: 5000, text: "Late." }])
    const turn = root.thread.send("Go.")
    await expect.poll(() => root.model.requests).toHaveLength(2)
    await sleep(500)
    await root.thread.request("turn/start", { input: [{ type: "text", text: "Also this." }] })
    await turn
    expect(await usages(root)).toMatchObject(both(ABANDONED))
  })

  test.each([
    ["is tried again", { fail: "server_error" }],
    ["has no usage", { shell: "true", spends: null }],
  ])("with a call that %s is not complete", async (_, step) => {
    const retrying = (text: string) => text.replace("stream_max_retries = 0", "stream_max_retries = 1")
    const root = await open([{ shell: "true" }, step], retrying)
    expect(await root.thread.send("Go.")).toMatchObject({ status: "completed" })
    expect(await usages(root)).toMatchObject(both(ABANDONED))
  })

  test("keeps what it spent before its context overflowed", async () => {
    const root = await open([
      { text: "One.", spends: 50_000 },
      { fail: "context_length_exceeded" },
      { text: "Three.", spends: 7000 },
    ])
    for (const prompt of ["1", "2", "3"]) await root.thread.send(prompt)
    expect(await usages(root)).toMatchObject(both({ inputTokens: 57_000, ...ABANDONED }))
  })

  test("is not charged again for the turns that a revert keeps", async () => {
    const root = await open([5000, 6000, 700, 800].map((spends) => ({ text: "Done.", spends })))
    await root.thread.send("1")
    await root.thread.request("thread/revert", { beforeTurnId: (await root.thread.send("2")).id })
    for (const prompt of ["3", "4"]) await root.thread.send(prompt)
    expect(await usages(root)).toMatchObject(both({ inputTokens: 11_800, ...PARTLY }))
  })

  test("stays complete through compactions that Codex does itself", async () => {
    const root = await open([{ shell: "true", spends: 260_000 }])
    await root.thread.send("Fill the context.")
    await turnBy(root.rollcall, root.thread, "thread/compact/start")
    expect(root.model.requests).toHaveLength(4)
    expect(await usages(root)).toMatchObject(both(root.exactUsage("root")))
  })

  test("has the spend of a server's compaction only in its file", async () => {
    // Codex goes by the provider's name. The address is still the scripted model's.
    const asOpenAi = (text: string) =>
      withFeature("enable_request_compression = false")(text.replace('name = "scripted"', 'name = "OpenAI"'))
    const compaction = { call: { type: "compaction", encrypted_content: "summary" }, spends: 6000 }
    const root = await open([{ shell: "true", spends: 260_000 }, compaction, { text: "Done.", spends: 700 }], asOpenAi)
    await root.thread.send("Fill the context.")
    expect(await usages(root)).toMatchObject({
      live: { inputTokens: 260_700, ...PARTLY },
      saved: { inputTokens: 266_700, complete: true },
    })
  })

  test("is not complete after a review", async () => {
    const root = await open([])
    await root.thread.send("Go.")
    const target = { type: "custom", instructions: "Task reviewer: look." }
    await turnBy(root.rollcall, root.thread, "review/start", { target })
    await root.thread.send("Go on.")
    expect(await usages(root)).toMatchObject(both({ ...root.model.usageOf("root"), ...PARTLY }))
  })

  test("is not complete after a model has judged an approval", async () => {
    const params = { approvalPolicy: "on-request", sandbox: "read-only", approvalsReviewer: "auto_review" }
    const root = await open([{ shell: "true", escalate: true }], undefined, params)
    await root.thread.send("Go.")
    expect(await usages(root)).toMatchObject(both(PARTLY))
  })

  test("is not complete after a sample", async () => {
    const { thread } = await open([])
    await thread.request("thread/sample", { expectedTurnId: (await thread.send("Go.")).id, prompt: "And?" })
    expect((await thread.settled()).usage).toMatchObject(PARTLY)
  })

  test("is not charged for the thread that it was forked from", async () => {
    const { thread, client } = await open([{ text: "Done.", spends: 5000 }])
    await thread.send("Go.")
    const forked = (await thread.request("thread/fork", {})) as { thread: { id: string } }
    const fork = await client.resume(forked.thread.id)
    expect((await fork.send("Again.")).usage.inputTokens).toBe(5000)
  })

  test.each([
    ["plain turns", [], { complete: true }],
    ["a failed turn", [{ http: 400 }], ABANDONED],
    ["a compaction", [{ shell: "true", spends: 260_000 }], PARTLY],
  ])("is resumed in a new Rollcall after %s", async (_, steps, usage) => {
    const { thread, client, watch, model } = await open(steps)
    for (const prompt of ["1", "2"]) await thread.send(prompt)
    await client.close()
    const resumed = await (await watch().spawn()).resume(thread.id)
    expect((await resumed.send("3")).usage).toMatchObject({ ...model.usageOf("root"), ...usage })
  })
})

test.each(VERSIONS)("a child of Codex %s that is read back is known to have dropped a call", async (version) => {
  const [busy, told] = [latch(), latch()]
  const { spawn, watch, model } = await setUp(version, {
    root: [
      { spawn: ["worker"] },
      { tell: "worker", after: () => busy.after().then(() => sleep(300)) },
      { wait: ["worker"], after: async () => told.open() },
      { text: "Done." },
      { reload: "worker" },
      { followUp: "worker" },
      { wait: ["worker"] },
    ],
    worker: [{ reasons: () => (busy.open(), told.after()), text: "Never sent." }, { text: "First." }],
  })
  const client = await spawn()
  const first = await client.start()
  await first.send("Delegate.").then(first.settled)
  await client.close()
  const later = watch()
  const thread = await (await later.spawn()).resume(first.id)
  await thread.send("Again.").then(thread.settled)
  expect(later.child("worker")).toMatchObject({ run: 2, usage: { ...model.usageOf("worker"), ...ABANDONED } })
})
