import { writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Delta } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { exec, latch, setUp, VERSIONS } from "./harness.ts"
import { configure, readSaved } from "./spend.ts"

const plan = (status: string) => ({
  call: { name: "update_plan", arguments: JSON.stringify({ explanation: "Why.", plan: [{ step: "Look", status }] }) },
})

const withPlans = (config: string) => `model_reasoning_effort = "high"\ntools.update_plan.enabled = true\n${config}`

test.each(VERSIONS)("a Codex %s transcript is the same live, after a restart and from its file", async (version) => {
  const { watch, options, exactUsage } = await setUp(version, {
    root: [{ spawn: ["kid"], fork: true }, { wait: ["kid"] }, { followUp: "kid" }, { wait: ["kid"] }],
    kid: [
      { thinks: ["First this.", "Then that."], ...plan("in_progress"), parts: { reasoning: 7, cacheWrite: 9 } },
      plan("completed"),
      plan("in_progress"),
      exec("echo hello", 30_000),
      { text: "The first answer." },
      { thinks: ["Once more."], text: "The second answer." },
    ],
  })
  configure(options, withPlans)
  const first = watch({ transcripts: true })
  const deltas: Array<Delta> = []
  first.rollcall.onDelta((delta) => deltas.push(delta))
  const client = await first.spawn()
  const thread = await client.start()
  await thread.send("Delegate.")
  await expect.poll(() => first.child("kid")).toMatchObject({ run: 2, status: "completed" })
  await thread.request("thread/name/set", { name: "A title" })
  const { id = "", model } = first.child("kid") ?? {}
  const live = await first.rollcall.transcript(id)
  expect(live.complete).toBe(true)
  expect(live.items.filter((item) => !("role" in item && item.role === "user"))).toMatchObject([
    { run: 1, kind: "reasoning", text: "First this.\n\nThen that." },
    ...["in_progress", "completed", "in_progress"].map((status) => ({
      text: "Why.",
      steps: [{ text: "Look", status }],
    })),
    { kind: "tool_call", name: "shell" },
    { kind: "tool_result", output: "hello\n" },
    { run: 1, text: "The first answer." },
    { run: 2, kind: "reasoning" },
    { run: 2, text: "The second answer." },
  ])
  for (const item of live.items) {
    if (item.kind !== "reasoning" && !(item.kind === "text" && item.role === "assistant")) continue
    const pieces = deltas.filter(
      ({ itemId, kind, run }) => itemId === item.id && kind === item.kind && run === item.run,
    )
    expect(pieces.length).toBeGreaterThan(1)
    expect(pieces.map(({ text }) => text).join("")).toBe(item.text)
  }
  const { cwd } = options
  const usage = { ...exactUsage("kid"), reasoningTokens: 7, cacheWriteTokens: 9 }
  const facts = { model: expect.stringMatching(/^gpt/), effort: "high", cwd, contextWindow: expect.any(Number), usage }
  expect(first.child("kid")).toMatchObject(facts)
  await expect.poll(() => first.rollcall.root(thread.id)).toMatchObject({ title: "A title", cwd, model })
  await client.close()

  const second = watch()
  const again = await second.spawn()
  await again.resume(thread.threadId)
  expect(await second.rollcall.transcript(id)).toEqual(live)
  expect(await again.request("thread/loaded/list")).toMatchObject({ data: [thread.threadId] })
  expect(second.rollcall.root(thread.id)).toMatchObject({ title: "A title", cwd, model })
  expect(second.child("kid")).toMatchObject({ model, effort: "high", cwd })
  await again.close()
  expect(await second.rollcall.transcript(id)).toEqual(live)

  const { rollcall: saved } = await readSaved(options)
  expect(await saved.transcript(id)).toEqual(live)
  expect(saved.get(id)).toMatchObject(facts)
  expect(saved.root(thread.id)).toMatchObject({ cwd, model })
  expect([first.diagnostics, second.diagnostics]).toEqual([[], []])
})

test("a command's output comes as deltas, and its call keeps its place though it ends after its run", async () => {
  const sent = latch()
  const { watch, options } = await setUp("v1", {
    root: [{ spawn: ["kid"] }],
    kid: [
      exec("until [ -e go ]; do sleep 0.05; done; echo one; echo two; exec sleep 50"),
      { text: "Left.", after: sent.after },
    ],
  })
  const first = watch({ transcripts: true })
  let output = ""
  first.rollcall.onDelta(({ kind, text }) => kind === "tool_result" && (output += text))
  const client = await first.spawn()
  const thread = await client.start()
  await thread.send("Delegate.")
  await expect.poll(() => first.rollcall.tasks()).toHaveLength(1)
  writeFileSync(join(options.cwd, "go"), "")
  await expect.poll(() => output).toBe("one\ntwo\n")
  sent.open()
  await thread.settled()
  await first.rollcall.stop(first.rollcall.tasks()[0]?.id ?? "")
  const id = first.child("kid")?.id ?? ""
  const live = await first.rollcall.transcript(id)
  expect(live.items).toMatchObject([{ role: "user" }, { kind: "tool_call" }, { text: "Left." }, { output }])
  await client.close()

  const second = watch()
  await (await second.spawn()).resume(thread.threadId)
  expect(await second.rollcall.transcript(id)).toEqual(live)
})

test("a turn with another model is priced as that model's, live and saved", async () => {
  const { watch, options } = await setUp("v1", {
    root: [{ spawn: ["kid"] }, { wait: ["kid"] }],
    kid: [
      { text: "One.", spends: 1000 },
      { text: "Two.", spends: 2000 },
    ],
  })
  const prices = { "gpt-5.5": { input: 1000, output: 0 }, other: { input: 10_000, output: 0 } }
  const { spawn, child } = watch({ prices })
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.").then(thread.settled)
  const input = [{ type: "text", text: "Again." }]
  await client.request("turn/start", { threadId: child("kid")?.id, model: "other", input }).then(thread.settled)
  expect(child("kid")?.estimatedCostUsd).toBeCloseTo(21)
  await client.close()
  expect((await readSaved(options, undefined, { prices })).rollcall.list()[0]?.estimatedCostUsd).toBeCloseTo(21)
})
