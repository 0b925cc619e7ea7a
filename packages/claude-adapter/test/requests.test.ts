import { expect, test } from "vitest"
import { feed, recording, until } from "./support.ts"

const asking = until(recording("permission"), ({ request }) => request?.subtype === "can_use_tool")
const requestId = asking.at(-1).request_id

test("on stdout alone, a child waits from its request until the tool's result", () => {
  const { history } = feed(recording("permission"))
  expect(history("status")).toEqual(["running", "waiting", "running", "waiting", "running", "completed"])
})

test("the answer that the app sends ends the wait, and the answer to another request does not", () => {
  const { child, connection, tags } = feed(asking)
  const [answer, other] = recording("claude-permission", "sent").filter(({ type }) => type === "control_response")
  expect(tags.at(-1)).toMatchObject({ owner: "child", subagentId: child().id, isRequest: true })
  connection.sent(other)
  expect(child().waitingOn).toBe("approval")
  connection.sent(answer)
  expect(child().status).toBe("running")
})

test("a withdrawn request ends the wait, and the withdrawal is the child's frame", () => {
  const { child, tags } = feed([...asking, { type: "control_cancel_request", request_id: requestId }])
  expect(child().status).toBe("running")
  expect(tags.at(-1)).toMatchObject({ owner: "child", isRequest: false })
})

test("a question to the user waits on input", () => {
  const { request, ...line } = asking.at(-1)
  const question = { ...line, request: { ...request, tool_name: "AskUserQuestion" } }
  expect(feed([...asking.slice(0, -1), question]).child().waitingOn).toBe("input")
})

test("`ended` names the calls and requests that were open", () => {
  const { connection, ends } = feed(asking)
  connection.end("process_exited")
  expect(ends()[0]?.abandoned).toEqual({ toolCalls: ["toolu_a_write"], requests: [requestId] })
  expect(feed(recording("nested-stop")).ends()[0]?.abandoned).toEqual({ toolCalls: ["toolu_g"], requests: [] })
})
