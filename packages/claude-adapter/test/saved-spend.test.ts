import { createRollcall, type Turn } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, it } from "vitest"
import { claude } from "../src/index.ts"
import {
  answers,
  by,
  calls,
  expectChildren,
  launched,
  nested,
  notice,
  readAsItGrows,
  reply,
  returns,
  root,
  save,
  spawns,
  text,
  user,
} from "./saved-rows.ts"

const started = root(spawns("c1"), launched("c1", "a1"))
const done = (rest = "") => root(user(notice("a1", "completed", rest)))
const attempt = (id: string) => ({ type: "api-request", id })
const system = (subtype: string) => ({ type: "system", subtype })
const uses = (tool: string, isError = false) => [calls("t", tool), returns("t", "x", undefined, isError)]

function withMessage(row: ReturnType<typeof reply>, more: object) {
  return { ...row, message: { ...row.message, ...more } }
}
const withPass = (type: string) =>
  withMessage(calls("t", "Read"), { usage: { input_tokens: 100, output_tokens: 10, iterations: [{ type }] } })

it.each([
  ["a tool call", [attempt("r1"), ...uses("Read"), attempt("r2"), attempt("r2")], null],
  ["a microcompaction", [...uses("Read"), system("microcompact_boundary")], null],
  ["a search that was denied", uses("WebSearch", true), null],
  ["a request of one pass", [withPass("message")], null],
  ["thinking", [reply("m-Sorted.", { type: "thinking" }, "end_turn")], null],
  ["a compaction", [...uses("Read"), system("compact_boundary")], "partly_reported"],
  ["a compaction's summary", [...uses("Read"), user("So far.", { isCompactSummary: true })], "partly_reported"],
  ["a search", uses("WebSearch"), "partly_reported"],
  ["a fetch", uses("WebFetch"), "partly_reported"],
  ["an advisor's pass", [withPass("advisor_message")], "partly_reported"],
  ["a placeholder", [withMessage(calls("t", "Read"), { stop_reason: null })], "partly_reported"],
  [
    "a usage of zeros",
    [withMessage(calls("t", "Read"), { usage: { input_tokens: 0, output_tokens: 0 } })],
    "partly_reported",
  ],
  ["a stream that broke", [{ ...calls("t", "Read"), requestRef: "r1" }], "partly_reported"],
  ["a result whose call is missing", [returns("t", "x")], "partly_reported"],
  ["an API error", [system("api_error")], "call_abandoned"],
  ["an attempt with no answer", [attempt("r1"), attempt("r2")], "call_abandoned"],
])("after %s, the reason is right for a child and a grandchild", async (_, rows, incompleteReason) => {
  const entries = [...started, ...by("a1", user("Sort it."), ...rows, answers("Sorted.")), ...done()]
  const child = { status: "completed", run: 1, result: "Sorted.", usage: { incompleteReason } }
  await expectChildren(entries, [child])
  await expectChildren(nested(entries), [{ usage: { complete: true } }, child])
})

it("counts a grandchild's last request at its final figure", () => {
  const rows = [
    user("Sort it."),
    reply("m", { type: "thinking" }, null, 100, 1),
    reply("m", text("Sorted."), "end_turn"),
  ]
  const entries = nested([...started, ...by("a1", ...rows), ...done()])
  return expectChildren(entries, [{ id: "amid" }, { usage: { outputTokens: 10, complete: true } }])
})

const whole = [...started, ...by("a1", user("Sort it."), answers("Sorted."))]
const partial = { status: "completed", usage: { inputTokens: 100, complete: false } }

it("is incomplete when its caller counts more tool calls than its file has", () => {
  expect(readAsItGrows([...whole, ...done("<usage><tool_uses>2</tool_uses></usage>")]).list()).toMatchObject([partial])
})

it.each([
  ["lacks its first run", [...started, ...done(), ...root(spawns("c2", "More."), launched("c2", "a1"))]],
  [
    "does not show that a run was killed",
    [...started, ...by("a1", user("Sort it."), ...uses("Read")), ...root(user(notice("a1", "stopped")))],
  ],
])("is incomplete when its file %s", async (_, before) => {
  const rollcall = createRollcall()
  await replayPath(rollcall, save([...before, ...by("a1", user("More."), answers("Sorted."))]), { adapters: [claude] })
  expect(rollcall.list()).toMatchObject([{ status: "completed", usage: { complete: false } }])
})

it("is incomplete when its file has lost its head", () =>
  expectChildren([...started, ...by("a1", { ...answers("Sorted."), parentUuid: "gone" }), ...done()], [partial]))

it("is incomplete when its file lacks a run that its caller tells of", () => {
  const again = root(calls("c2", "SendMessage"), returns("c2", "Sent.", { resumedAgentId: "a1" }))
  const entries = [...whole, ...done(), ...again, ...done("<result>Again.</result>")]
  return expectChildren(entries, [{ ...partial, run: 2, result: "Again." }])
})

it("is incomplete when an earlier run was killed", () => {
  const killed = [
    ...started,
    ...by("a1", user("Sort it."), attempt("r1"), ...uses("Read")),
    ...root(user(notice("a1", "stopped"))),
  ]
  const resumed = by(
    "a1",
    user("Go on.", { isMeta: true, origin: { kind: "coordinator" } }),
    attempt("r2"),
    answers("Sorted."),
  )
  return expectChildren(
    [...killed, ...resumed],
    [{ status: "completed", run: 2, usage: { incompleteReason: "call_abandoned" } }],
  )
})

it("claims no complete usage for a root, whose chores also spend", async () => {
  const rollcall = createRollcall()
  const turns: Array<Turn> = []
  rollcall.onTurn((turn) => turns.push(turn))
  const entries = [...by("0000aaaa", user("Warmup"), answers("Ready.")), ...whole, ...root(answers("Done."))]
  await replayPath(rollcall, save(entries), { adapters: [claude] })
  expect(rollcall.list()).toMatchObject([{ usage: { complete: true } }])
  expect(turns.filter(({ usage }) => usage.complete)).toEqual([])
})
