import { copilot, type CopilotProcessOptions, spawnCopilot } from "@agent-rollcall/copilot-adapter"
import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { createRecorder, fakeProvider } from "@agent-rollcall/testkit"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { hang, promptOf } from "../support/chat-model.ts"
import { scriptedCopilot, task } from "../support/copilot.ts"

const outline = (rollcall: Rollcall) =>
  rollcall.list().map(({ id, name, status, stoppedBy, usage }) => ({ id, name, status, stoppedBy, usage }))

test("a run with a Stop is recorded without its key, replays as it ran, and is served to the same client", async () => {
  const sandbox = await scriptedCopilot({
    root: [{ calls: [task("quick", "sync")] }, { calls: [task("slow")] }, { say: "Done." }],
    quick: [{ say: "One." }],
    slow: [hang],
  })
  onTestFinished(sandbox.close)
  const { env } = sandbox.options

  async function runAndStop(options: CopilotProcessOptions) {
    const rollcall = createRollcall()
    const client = await spawnCopilot(rollcall, options)
    onTestFinished(client.close)
    const thread = await client.start()
    await thread.send(promptOf("root"))
    await expect.poll(() => rollcall.list().map(({ status }) => status)).toEqual(["completed", "running"])
    expect((await thread.stop()).unconfirmed).toEqual([])
    await client.close()
    return outline(rollcall)
  }

  const path = join(sandbox.home, "recording.jsonl")
  const record = createRecorder(path)
  const live = await runAndStop({ ...sandbox.options, record })
  record.close()
  expect(live).toMatchObject([{ status: "completed" }, { status: "interrupted", stoppedBy: "app" }])
  expect(readFileSync(path, "utf8")).not.toContain(env.COPILOT_PROVIDER_API_KEY)

  const replayed = createRollcall()
  await replayPath(replayed, path, { adapters: [copilot] })
  expect(outline(replayed)).toEqual(live)

  const fake = await fakeProvider(path)
  expect(await runAndStop({ bin: fake.bin, env }).finally(fake.close)).toEqual(live)
})
