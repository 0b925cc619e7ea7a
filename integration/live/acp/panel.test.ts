import type { Delta, TranscriptItem } from "@agent-rollcall/core"
import { describe, expect, test } from "vitest"
import { PROTOCOLS, setUp } from "./harness.ts"

const outline = (items: ReadonlyArray<TranscriptItem>) =>
  items.map((item) => `${item.kind} ${"output" in item ? item.output.trim() : "text" in item ? item.text : ""}`.trim())

describe.each(PROTOCOLS)("ACP v%i", (protocolVersion) => {
  test("a child's fields, live text and transcript, which a resume gives again", async () => {
    const { spawn, watch, child, rollcall, options } = await setUp("v2", {
      root: [{ spawn: ["helper"] }, { wait: ["helper"] }],
      helper: [{ shell: "echo hello" }, { text: "All is well." }],
    })
    const live: Array<TranscriptItem> = []
    const deltas: Array<Delta> = []
    rollcall.onTranscript(({ item }) => live.push(item))
    rollcall.onDelta((delta) => deltas.push(delta))
    const first = await spawn({ protocolVersion })
    const thread = await first.start()
    await thread.send("Delegate.").then(thread.settled)
    const { id } = child("helper")!
    expect(child("helper")).toMatchObject({ cwd: options.cwd, contextWindow: 258_400, effort: expect.any(String) })
    expect(rollcall.root(thread.id)).toMatchObject({ cwd: options.cwd, model: "gpt-6.3-astra", state: "idle" })
    await expect(rollcall.send(id, "More.")).rejects.toThrow("acp takes none for its subagents")
    const streamed = deltas.filter(({ itemId }) => itemId === live.at(-1)?.id).map(({ text }) => text)
    expect(streamed.join("")).toBe("All is well.")
    await first.close()

    const later = watch({ transcripts: true })
    await (await later.spawn({ protocolVersion })).resume(thread.threadId)
    expect(await later.rollcall.transcript(id)).toMatchObject({ items: live, complete: true })
    expect(outline(live)).toEqual(["tool_call", "tool_result hello", "text All is well."])
  })
})

test("a command that outlives its call is a task, and is stopped by itself or with its tree", async () => {
  const sleep = (seconds: number) => ({
    call: {
      type: "function_call",
      name: "exec_command",
      arguments: JSON.stringify({ cmd: `sleep ${seconds}`, yield_time_ms: 250 }),
    },
  })
  const { spawn, child, rollcall, diagnostics } = await setUp("v2", {
    root: [{ spawn: ["runner"] }, { wait: ["runner"] }],
    runner: [sleep(601), sleep(602), { text: "They run." }],
  })
  const client = await spawn({ protocolVersion: 2 })
  const thread = await client.start()
  await thread.send("Delegate.")
  await expect.poll(() => rollcall.tasks().length).toBe(2)
  const [one, two] = rollcall.tasks().toSorted((a, b) => a.description!.localeCompare(b.description!))
  const ownerId = child("runner")!.id
  expect(one).toMatchObject({
    kind: "shell",
    description: "sleep 601",
    ownerId,
    status: "running",
    can: { stop: true },
  })
  expect(await rollcall.stop(one!.id)).toEqual({ confirmed: [one!.id], unconfirmed: [] })
  const statusOf = (id: string) => rollcall.tasks().find((task) => task.id === id)?.status
  expect([statusOf(one!.id), statusOf(two!.id)]).toEqual(["interrupted", "running"])
  expect(child("runner")).toMatchObject({ waitingOn: "background", can: { stop: true } })
  expect((await thread.stop()).unconfirmed).toEqual([])
  await expect.poll(() => statusOf(two!.id)).toBe("interrupted")
  expect(diagnostics).toEqual([])
})
