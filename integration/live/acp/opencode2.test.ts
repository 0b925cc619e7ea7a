// The real OpenCode 2, over ACP.

import { spawnAcp } from "@agent-rollcall/acp-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { expect, onTestFinished, test } from "vitest"
import { hang, promptOf } from "../support/chat-model.ts"
import { processIn, subagent } from "../support/opencode.ts"
import { startSandbox } from "../support/sandbox.ts"

test("Stop ends a child in the foreground, and says that one in the background works on until it ends", async () => {
  let release = () => {}
  const released = new Promise<void>((resolve) => (release = resolve))
  const scripts = {
    root: [{ calls: [subagent("behind", { background: true }), subagent("front")] }],
    behind: [{ after: () => released, say: "Behind is done." }],
    front: [hang],
  }
  const box = await startSandbox(scripts, { otherwise: { say: "Noted." } })
  onTestFinished(box.close)
  const rollcall = createRollcall()
  const client = await spawnAcp(rollcall, { ...processIn(box, 2), args: ["acp"], cwd: box.cwd })
  onTestFinished(client.close)
  const child = (name: string) => rollcall.list().find((one) => one.name === name)

  const thread = await client.start()
  const turn = thread.send(promptOf("root"))
  await expect.poll(() => ["behind", "front"].map(box.model.openRequests)).toEqual([1, 1])
  await expect.poll(() => child("behind")?.spawnCallId).toBeTruthy()
  expect(await thread.stop()).toMatchObject({ unconfirmed: [{ id: child("behind").id }] })
  expect([(await turn).status, child("front").status]).toEqual(["interrupted", "interrupted"])
  await expect.poll(() => box.model.openRequests("front")).toBe(0)
  expect([child("behind").status, rollcall.isSettled(thread.id)]).toEqual(["running", false])

  release()
  await thread.settled()
  expect(child("behind")).toMatchObject({ status: "completed", inferred: false, result: "Behind is done." })
})
