import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { claude, type ClaudeProcessOptions, spawnClaude } from "@agent-rollcall/claude-adapter"
import { createRecorder, fakeProvider } from "@agent-rollcall/testkit"
import { join } from "node:path"
import { expect, it } from "vitest"
import { agent, promptFor, say, use } from "../support/claude.ts"
import { connect } from "./harness.ts"

const outline = (rollcall: Rollcall) =>
  rollcall.list().map(({ id, status, run, usage }) => ({ id, status, run, usage }))

it("records a resume, and the Stop of a timer, so that they replay and can be played back", async () => {
  const wakeup = use("ScheduleWakeup", { delaySeconds: 600, reason: "a build", prompt: "Look again.", noop: false })
  const { client: first, sandbox } = await connect({
    main: [[agent("helper", "foreground")], [say("first")], [wakeup]],
  })
  const earlier = await first.start()
  await earlier.send(promptFor("main"))
  await first.close()

  async function resumeAndStop(options: ClaudeProcessOptions) {
    const rollcall = createRollcall()
    const client = await spawnClaude(rollcall, options)
    const thread = await client.resume(earlier.threadId)
    expect((await thread.send("Wait for the build.")).willWake).toBe("timer")
    expect((await thread.stop()).unconfirmed).toEqual([])
    await client.close()
    return rollcall
  }

  const path = join(sandbox.options.cwd, "recording.jsonl")
  const record = createRecorder(path)
  const live = await resumeAndStop({ ...sandbox.options, record })
  await record.close()
  const replayed = createRollcall()
  await replayPath(replayed, path, { adapters: [claude] })
  expect(outline(live)).toHaveLength(1)
  expect(outline(replayed)).toEqual(outline(live))

  const fake = await fakeProvider(path)
  await resumeAndStop({ bin: fake.bin, env: sandbox.options.env })
  await fake.close()
})
