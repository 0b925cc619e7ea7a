import { readFileSync } from "node:fs"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { createRecorder } from "@agent-rollcall/testkit"
import { expect, test } from "vitest"
import { hang } from "../support/chat-model.ts"
import { task } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const { join, calledFor, link, home, options } = await serve()

test("a recorded run, with a gap and a Stop, replays to the same subagents", async () => {
  const path = `${home}/run.jsonl`
  const record = createRecorder(path)
  const gap = latch()
  const { start, client, rollcall, child } = await join(
    {
      root: [{ calls: [task("good"), task("bad")] }, { calls: [task("stuck")] }],
      good: [{ say: "In the gap.", after: gap.after }],
      bad: [{ fail: 400 }],
      stuck: [hang],
    },
    { record, rootId: "chat", reconnectAttempts: Infinity },
  )
  const thread = await start()
  void thread.send("root")
  await calledFor("good")
  link.cut()
  gap.open()
  await calledFor("stuck")
  link.mend()
  await expect.poll(() => child("stuck")?.status).toBe("running")
  await thread.stop()
  await client.close()
  record.close()

  const recording = readFileSync(path, "utf8")
  const replayed = createRollcall()
  await replay(replayed, recording, { adapters: [opencode] })
  expect(["good", "bad", "stuck"].map((name) => child(name)?.status)).toEqual(["completed", "failed", "interrupted"])
  const untimed = ({ list }: typeof rollcall) =>
    list().map(({ startedAt, runStartedAt, lastActivityAt, endedAt, ...rest }) => rest)
  expect(untimed(replayed)).toEqual(untimed(rollcall))
  expect(recording).not.toContain(options.password)
})
