import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { createRollcall, replay } from "@agent-rollcall/node"
import { createLiveClient } from "@agent-rollcall/node/adapter"
import { createRecorder } from "@agent-rollcall/testkit"
import { signalAdapter } from "../packages/core/test/harness.ts"

const SECRET = "opensesame-4711"
const PROMPT = `Rotate the key ${SECRET} tonight`

async function converse(options) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-title-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const file = join(folder, "run.jsonl")
  const record = createRecorder(file, options)
  const rollcall = createRollcall()
  const adapter = signalAdapter()
  const live = createLiveClient(rollcall, { record, env: { API_TOKEN: SECRET, HOME: "/home/someone" } }, { adapter })
  const beginTurn = async () => live.connection.signal([{ type: "report", id: "root", status: "completed" }])
  const thread = await live.thread({ threadId: "root", cwd: "/home/someone/payroll", beginTurn })
  for (const prompt of [PROMPT, "And then?"]) await thread.send(prompt)
  await live.close()
  record.close()
  const recording = readFileSync(file, "utf8")
  const again = createRollcall()
  await replay(again, recording, { adapters: [adapter] })
  return { live: rollcall.root("root"), replayed: again.root("root"), recording }
}

test("a live thread's first prompt is its root's title, and a recording masks it and the folder", async () => {
  const { live, replayed, recording } = await converse({})
  expect(live).toMatchObject({ title: PROMPT, cwd: "/home/someone/payroll" })
  expect(replayed).toMatchObject({ title: "Rotate the key [masked-1] tonight", cwd: "~/payroll" })
  expect(recording).not.toMatch(/opensesame|someone/)
})

test("a recording with no prose has neither", async () => {
  expect((await converse({ blankProse: true })).recording).not.toMatch(/Rotate|opensesame|payroll/)
})
