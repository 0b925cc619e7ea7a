import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { listSessions, replayPath } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { expect, test } from "vitest"
import { subagent, task } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const adapters = [opencode]
const [one, two] = await Promise.all([serve(1), serve(2)])

/** A saved session bears the times at which OpenCode stored things, which are not those of its events. */
const withoutTimes = (rollcall: Rollcall) =>
  rollcall.list().map(({ can, startedAt, runStartedAt, endedAt, lastActivityAt, ...record }) => record)

test.each([
  [1, one, task],
  [2, two, subagent],
])("the database of version %i is read while it is in use, and tells what the events did", async (_, server, spawn) => {
  const work = latch()
  const { start, rollcall, child } = await server.join({
    boss: [{ calls: [spawn("slow")] }, { say: "Done." }],
    slow: [{ think: "Hm.", say: "Worked.", after: work.after }],
  })
  const thread = await start()
  const turn = thread.send("boss")
  await server.calledFor("slow")
  await expect.poll(() => child("slow")?.spawnCallId).toBeTruthy()

  async function saved() {
    const [session] = await listSessions({ adapters, env: {}, userHome: server.home })
    expect(session).toMatchObject({ id: thread.id, title: "test", cwd: server.cwd, subagents: 1 })
    const reader = createRollcall()
    reader.onDiagnostic(({ message }) => expect.soft(message).toBeUndefined())
    await replayPath(reader, session?.path ?? "", { adapters })
    return reader
  }

  const midway = await saved()
  expect(midway.list()).toMatchObject([{ name: "slow", status: "unknown", usage: { complete: false } }])
  work.open()
  expect(await turn).toMatchObject({ status: "completed" })
  const whole = await saved()
  expect(withoutTimes(whole)).toEqual(withoutTimes(rollcall))
  const id = child("slow")?.id ?? ""
  expect(await whole.transcript(id)).toEqual(await rollcall.transcript(id))
})
