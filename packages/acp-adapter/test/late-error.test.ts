import { expect, test } from "vitest"
import { idle, running, setUp } from "./support.ts"

const failure = (message: string) => idle("error", { error: { code: -32603, message } })

test.each([
  ["follows a bare error", [idle("error"), failure("Busy.")]],
  ["precedes one", [failure("Busy."), idle("error")]],
  ["is followed by another", [idle("error"), failure("Busy."), failure("Other.")]],
  ["follows a bare idle", [idle(), failure("Busy.")]],
  ["follows an earlier run's", [failure("Old."), running, idle("error"), failure("Busy.")]],
])("the error is the message that %s, for a child and a root", (_name, states) => {
  const { patch, update, child, connection } = setUp("v2")
  for (const state of [running, ...states]) {
    update("root", "state_update", state)
    patch({ state })
  }
  for (const ended of [child(), connection.turn("root")]) {
    expect(ended).toMatchObject({ status: "failed", cause: "reported", error: "Busy." })
  }
})

test("a late message is not of the root's next turn", () => {
  const { update, connection } = setUp("v2")
  for (const state of [running, idle("error")]) update("root", "state_update", state)
  connection.sent({ id: 1, method: "session/prompt", params: { sessionId: "root" } })
  update("root", "state_update", failure("Busy."))
  expect(connection.turn("root")).toMatchObject({ status: "running", error: null })
})
