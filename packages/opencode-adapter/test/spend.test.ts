import { createRollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { opencode } from "../src/index.ts"

const sessionID = "child"
const event = (type: string, properties: object) => ({ type, properties: { sessionID, ...properties } })
const session = (input: number, updated: number) =>
  event("session.updated", {
    info: { id: sessionID, parentID: "root", tokens: { input }, time: { created: 1, updated } },
  })

/** One run of one step, which spends 10. Each of `tries` is the id of a `step-start` part. */
function run(at: number, tries = ["try"]) {
  const info = { id: `step${at}`, sessionID, parentID: `prompt${at}`, role: "assistant" }
  const end = { time: { created: at + 1, completed: at + 2 }, tokens: { input: 10, output: 1 }, finish: "stop" }
  return [
    event("message.updated", { info: { id: info.parentID, sessionID, role: "user", time: { created: at } } }),
    event("message.updated", { info: { ...info, time: { created: at + 1 } } }),
    ...tries.map((id) =>
      event("message.part.updated", { part: { id, sessionID, messageID: info.id, type: "step-start" } }),
    ),
    event("message.updated", { info: { ...info, ...end } }),
    event("session.idle", {}),
  ]
}

test.each([
  ["every step was seen", [session(0, 1), run(10), session(10, 20), run(20)], 20, null],
  ["the session's sum comes early", [session(20, 23), run(10), run(20)], 20, null],
  ["its history is read back", [session(10, 20), run(10), run(20)], 20, null],
  ["a step's start is repeated", [session(0, 1), run(10, ["try", "try"])], 10, null],
  ["it ran before the stream was joined", [session(10, 20), run(20), session(20, 23)], 10, "partly_reported"],
  ["a whole run was missed", [session(0, 1), run(10), session(20, 30), run(30)], 20, "partly_reported"],
  ["a step was tried twice", [session(0, 1), run(10, ["try", "again"])], 10, "call_abandoned"],
])("usage when %s", (_name, frames, inputTokens, incompleteReason) => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(opencode)
  connection.declareRoot("root")
  for (const frame of frames.flat()) connection.push(frame)
  expect(rollcall.get(sessionID)).toMatchObject({ status: "completed", usage: { inputTokens, incompleteReason } })
})
