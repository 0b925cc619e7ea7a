import { expect, it } from "vitest"
import { agent, promptFor, say, shell } from "../support/claude.ts"
import { connect } from "./harness.ts"

const work = [shell("echo hi", "foreground")]

it("gives no result for a child whose last reply was empty", async () => {
  const { client, rollcall } = await connect({
    main: [[agent("fore", "foreground"), agent("back", "background")]],
    fore: [work, [], []],
    back: [work, [], []],
  })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  await thread.close()
  const empty = { status: "completed", result: null, usage: { complete: false } }
  expect(rollcall.list()).toMatchObject([empty, empty])
})

it("does not call the root's usage complete after a compaction", async () => {
  const { client } = await connect({}, { args: ["--permission-mode", "default"] })
  const thread = await client.start()
  expect((await thread.send(promptFor("main"))).usage.complete).toBe(true)
  await thread.send("/compact")
  expect((await thread.send("Go on.")).usage.incompleteReason).toBe("partly_reported")
})

it("does not call usage complete after a call that was cut and tried again", async () => {
  const { client, rollcall } = await connect({
    main: ["cut", [agent("fore", "foreground"), agent("back", "background")]],
    fore: ["cut", [say("done")]],
    back: ["cut", [say("done")]],
  })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  const turn = await thread.settled()
  await thread.close()
  const lowerBound = { status: "completed", usage: { complete: false } }
  expect([turn, ...rollcall.list()]).toMatchObject([lowerBound, lowerBound, lowerBound])
})

it("does not call a turn completed whose tool call a hook deferred", async () => {
  const raw = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "defer" } }
  const { client } = await connect({ main: [work] }, { onRequest: () => ({ raw }) })
  const thread = await client.start({ params: { hooks: { PreToolUse: [{ hookCallbackIds: ["mine"] }] } } })
  expect(await thread.send(promptFor("main"))).toMatchObject({ status: "interrupted", usage: { complete: true } })
})
