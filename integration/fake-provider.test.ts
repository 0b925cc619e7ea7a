import { readFileSync } from "node:fs"
import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { connectCodex, spawnCodex } from "@agent-rollcall/codex-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { fakeProvider } from "@agent-rollcall/testkit"
import { describe, expect, test } from "vitest"

const recorded = (provider) => new URL(`../recordings/recorded/${provider}.jsonl`, import.meta.url)

describe.each([
  ["spawnCodex", spawnCodex, "codex", "Task root: go."],
  ["connectCodex", connectCodex, "codex", "Task root: go."],
  ["spawnClaude", spawnClaude, "claude", "[[actor:root]] Go."],
])("%s", (_, open, provider, prompt) => {
  test("runs against a recording of the real binary", async () => {
    const [rollcall, fake] = [createRollcall(), await fakeProvider(recorded(provider))]
    const client = await open(rollcall, { bin: fake.bin, url: fake.url })
    const thread = await client.start({ cwd: "." })
    await thread.send(prompt)
    expect(await thread.settled()).toMatchObject({ status: "completed", result: "Done." })
    await client.close()
    await fake.close()
    expect(rollcall.list({ rootId: thread.id })).toMatchObject([
      { name: "alpha", status: "completed" },
      { name: "deep", status: "completed", result: "The key is [masked-1]." },
    ])
  })

  test("stops a tree, as it was stopped in the recording", async () => {
    const [rollcall, fake] = [createRollcall(), await fakeProvider(recorded(`${provider}-stop`))]
    const client = await open(rollcall, { bin: fake.bin, url: fake.url })
    const thread = await client.start()
    // Codex says that a child is active one frame before it names the turn that Stop must name.
    const named = new Set()
    rollcall.onTrace(({ signal, subagentId }) => signal === "run" && named.add(subagentId))
    const turn = thread.send(prompt)
    const statuses = () => rollcall.list().map(({ status }) => status)
    await expect.poll(() => rollcall.list().filter(({ id }) => named.has(id)), { timeout: 30_000 }).toHaveLength(2)
    const { confirmed, unconfirmed } = await thread.stop()
    expect([confirmed.length, unconfirmed, statuses()]).toEqual([3, [], ["interrupted", "interrupted"]])
    expect(await turn).toMatchObject({ status: "interrupted" })
    await client.close()
    await fake.close()
  })

  test("is shown the difference for another prompt", async () => {
    const fake = await fakeProvider(recorded(provider))
    const client = await open(createRollcall(), { bin: fake.bin, url: fake.url })
    const thread = await client.start()
    const told = await thread.send("Something else.").then(
      ({ error }) => error,
      ({ message }) => message,
    )
    await client.close()
    const difference = `- recorded: "${prompt}"\n    + sent:     "Something else."`
    expect(told).toContain(difference)
    await expect(fake.close()).rejects.toThrow(difference)
  })
})

test("each of Claude's threads gets a process, under the session id that it chose", async () => {
  const once = readFileSync(recorded("claude"), "utf8")
  const fake = await fakeProvider({ text: once + once })
  const client = await spawnClaude(createRollcall(), { bin: fake.bin })
  for (const thread of [await client.start(), await client.start()]) {
    expect(await thread.send("[[actor:root]] Go.")).toMatchObject({ threadId: thread.threadId, result: "Done." })
  }
  await client.close()
  await fake.close()
})
