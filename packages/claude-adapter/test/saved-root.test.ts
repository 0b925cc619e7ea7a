import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { claude } from "../src/index.ts"
import {
  answers,
  by,
  calls,
  completed,
  type Entry,
  queued,
  readAsItGrows,
  readAtOnce,
  reply,
  returns,
  ROOT,
  root,
  save,
  spawns,
  text,
  timeAt,
  use,
  user,
} from "./saved-rows.ts"

async function expectRoot(entries: ReadonlyArray<Entry>, expected: object) {
  expect((await readAtOnce(entries)).roots(), "at once").toMatchObject([expected])
  expect(readAsItGrows(entries).roots(), "as it grows").toMatchObject([expected])
}

const exact = (requests: number) => ({ inputTokens: 100 * requests, outputTokens: 10 * requests, complete: true })

test("a saved root has its turns, and counts each of its own requests once", () =>
  expectRoot(
    [
      ...root(user("Go."), reply("m-call", text("Asking."), "tool_use"), spawns("call")),
      ...by("akid", user("Sort it."), answers("Sorted.")),
      ...root({ ...answers("Aside."), isSidechain: true }, completed("call", "akid", "Sorted."), answers("Done.")),
      ...root(user("Again."), answers("Done again."), user("<command-name>/cost</command-name>")),
    ],
    {
      state: "idle",
      startedAt: Date.parse(timeAt(0)),
      turn: { id: "000002", status: "completed", result: "Done again." },
      usage: exact(3),
      tree: { usage: exact(4) },
    },
  ))

test.each([
  ["bear another session's id", { sessionId: "other" }],
  ["name the session that they were forked from", { forkedFrom: { sessionId: "other" } }],
  ["are older than the session", { timestamp: timeAt(-60) }],
])("rows that %s are not the root's spend", (_, mark) =>
  expectRoot(
    root(queued("Go."), { ...user("Old."), ...mark }, { ...answers("Old."), ...mark }, user("Go."), answers("New.")),
    { turn: { id: "000001", result: "New." }, usage: exact(1) },
  ),
)

const attempt = (id: string) => ({ type: "api-request", id })
const apiError = { type: "assistant", isApiErrorMessage: true, message: { model: "<synthetic>", content: "Down." } }
const work = [user("Go."), calls("ls", "Bash"), returns("ls", "a")]

test.each([
  ["a compaction", [{ type: "system", subtype: "compact_boundary" }, answers("Done.")], "completed", "partly_reported"],
  ["a retry", [attempt("a"), attempt("b"), attempt("c"), answers("Done.")], "completed", "call_abandoned"],
  ["an API error", [apiError], "failed", "call_abandoned"],
  ["an interrupt", [user("[Request interrupted by user]")], "interrupted", "call_abandoned"],
  ["a file that stops in mid-turn", [reply("m", use("cat", "Bash"), "tool_use")], "unknown", "end_not_seen"],
])("after %s, a root's usage is a lower bound", (_, rows, status, incompleteReason) =>
  expectRoot(root(...work, ...rows), { turn: { status }, usage: { complete: false, incompleteReason } }),
)

test.each([
  ["the answer that its caller got", text("Sorted."), true],
  ["words along the way", text("Let me look."), false],
  ["a text that is null", { type: "text", text: null }, false],
  ["a text that is missing", { type: "text" }, false],
])("whether a transcript is complete, if its file ends in %s", async (_, block, complete) => {
  const rollcall = await readAtOnce(
    [
      ...root(user("Go."), spawns("call")),
      ...by("akid", user("Sort it."), reply("m", block, null)),
      ...root(completed("call", "akid", "Sorted.")),
    ],
    {},
    { transcripts: true },
  )
  expect(await rollcall.transcript("akid")).toMatchObject({ complete })
})

test("a transcript is not complete if the last line of its file is torn", async () => {
  const home = save([
    ...root(user("Go."), spawns("call")),
    ...by("akid", user("Sort it."), reply("m", text("Sorted."), null)),
    ...root(completed("call", "akid", "Sorted.")),
  ])
  appendFileSync(join(home, "projects", "-app", ROOT, "subagents", "agent-akid.jsonl"), '{"type":"assistant","mess')
  const rollcall = createRollcall()
  await replayPath(rollcall, home, { adapters: [claude] })
  expect(await rollcall.transcript("akid")).toMatchObject({ complete: false, incompleteReason: "partly_reported" })
})
