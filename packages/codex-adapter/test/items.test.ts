import { expect, test } from "vitest"
import { item, rootStarted, spawned, turn } from "./frames.ts"
import { feed } from "./support.ts"

const atWork = (...frames: Array<object>) => feed([rootStarted(), spawned("a"), turn("started", "a"), ...frames])
const done = (fields: object) => item("completed", "a", fields)
const flagged = (...activeFlags: Array<string>) => ({
  method: "thread/status/changed",
  params: { threadId: "a", status: { type: "active", activeFlags } },
})
const request = (id: number, method: string, more: object) => ({ id, method, params: { threadId: "a", ...more } })
const question = (id: number, isBlocking: boolean) => request(id, "item/tool/requestUserInput", { isBlocking })

test("a generated image is an item without its bytes", () => {
  const image = { type: "imageGeneration", status: "completed", revisedPrompt: "A cat.", result: "aGk=" }
  const { items } = atWork(
    done({ ...image, id: "made", savedPath: "/cat.png", failure: null }),
    done({ ...image, id: "refused", failure: { type: "usageLimitExceeded" } }),
  )
  expect(items).toMatchObject([
    { name: "imageGeneration", input: { prompt: "A cat." } },
    { output: "/cat.png", isError: false },
    { id: "refused" },
    { output: expect.stringContaining("usageLimitExceeded"), isError: true },
  ])
})

test("a file approval has its paths, with its reason if it gives one", () => {
  const { items } = atWork(
    item("started", "a", { type: "fileChange", id: "patch", changes: [{ path: "/a" }, { path: "/b" }] }),
    request(1, "item/fileChange/requestApproval", { itemId: "patch", reason: "outside the project" }),
    request(2, "item/fileChange/requestApproval", { itemId: "unseen", reason: "outside the project" }),
    request(3, "applyPatchApproval", { fileChanges: { "/c": {} } }),
  )
  expect(items.slice(1)).toMatchObject(
    ["Edit /a, /b (outside the project)", "outside the project", "Edit /c"].map((summary) => ({ summary })),
  )
})

const ON_INPUT = flagged("waitingOnUserInput")

test.each([
  ["after its flag", [ON_INPUT, question(1, false)], null],
  ["before its flag", [question(1, false), ON_INPUT], null],
  ["beside one that does", [ON_INPUT, question(1, true), question(2, false)], "input"],
  ["beside an approval", [flagged("waitingOnApproval", "waitingOnUserInput"), question(1, false)], "approval"],
  ["that is over", [ON_INPUT, question(1, false), flagged(), ON_INPUT], "input"],
])("a question that does not block, %s", (_, frames, waitingOn) => {
  expect(atWork(...frames).child().waitingOn).toBe(waitingOn)
})

const said = done({ type: "agentMessage", id: "said", text: "Looking." })

test.each([
  ["a plan", [said, done({ type: "plan", id: "plan", text: "1. Do it." })], "1. Do it."],
  ["a command", [said, done({ type: "commandExecution", id: "command" })], null],
  ["a wait", [said, done({ type: "collabAgentToolCall", id: "wait", tool: "wait" })], null],
  ["a compaction", [said, done({ type: "contextCompaction", id: "compaction" })], "Looking."],
])("the result of a turn that ends with %s", (_, frames, result) => {
  expect(atWork(...frames, turn("completed", "a")).child().result).toBe(result)
})
