import { expect, test } from "vitest"
import { rootStarted, spawned } from "./frames.ts"
import { feed, recording, until } from "./support.ts"

const asking = until(recording("v1-approval"), ({ method }) => method?.endsWith("requestApproval"))

test("a child waits from its request until that is resolved", () => {
  const { history } = feed(recording("v1-approval"))
  expect(history("status")).toEqual(["pending", "running", "waiting", "running", "completed"])
  expect(history("waitingOn")).toEqual([null, "approval", null])
})

test("the answer that the app sends ends the wait, and its own request with the same id does not", () => {
  const { child, connection, tags } = feed(asking)
  expect(tags.at(-1)).toMatchObject({ owner: "child", subagentId: child().id, isRequest: true })
  connection.sent({ id: 0, method: "thread/loaded/list", params: {} })
  expect(child().status).toBe("waiting")
  connection.sent(recording("codex-v1-approval", "sent").find((frame) => "result" in frame))
  expect(child().status).toBe("running")
})

test("`ended` names the call and the request that were open", () => {
  const { connection, ends } = feed(asking)
  connection.end("process_exited")
  expect(ends()).toMatchObject([
    { subagent: { waitingOn: null }, abandoned: { toolCalls: ["call_2_0"], requests: ["0"] } },
  ])
})

test("a request that is resolved after the interrupt revives nothing", () => {
  const { history } = feed(recording("v2-approval-interrupt"))
  expect(history("status")).toEqual(["pending", "running", "waiting", "running", "interrupted"])
})

test.each([
  ["item/fileChange/requestApproval", "approval"],
  ["item/tool/requestUserInput", "input"],
  ["mcpServer/elicitation/request", "input"],
  ["item/future/request", null],
])("%s is flagged as a request, and waits on %s", (method, waitingOn) => {
  const { child, tags } = feed([rootStarted(), spawned("a"), { id: 5, method, params: { threadId: "a" } }])
  expect(tags.at(-1)).toEqual({ owner: "child", subagentId: "a", rootId: "root", isRequest: true })
  expect(child().waitingOn).toBe(waitingOn)
})
