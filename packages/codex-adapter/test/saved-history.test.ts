// Files of older versions, as they were saved and as `codex migrate-rollouts` leaves them.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, onTestFinished, test } from "vitest"
import { codex } from "../src/index.ts"

type Row = { readonly type: string; readonly payload: object }

/** A UUIDv7 of the nth moment. */
const idAt = (moment: number) => `01900000-${String(moment).padStart(4, "0")}-7000-8000-000000000000`
const [ROOT, CHILD] = [idAt(1), idAt(10)]

const event = (type: string, more = {}): Row => ({ type: "event_msg", payload: { type, ...more } })
const response = (type: string, more = {}): Row => ({ type: "response_item", payload: { type, ...more } })
const meta = (id: string, more = {}): Row => ({
  type: "session_meta",
  payload: { id, cli_version: "0.145.0", ...more },
})
const childMeta = (more = {}) => meta(CHILD, { parent_thread_id: ROOT, ...more })
const counts = (input_tokens: number) => ({ input_tokens, output_tokens: 0 })
const count = (total: number, last: number) =>
  event("token_count", { info: { total_token_usage: counts(total), last_token_usage: counts(last) } })
const record = (total: number, last: number): Row => ({
  type: "token_usage_record",
  payload: { thread_token_usage: counts(total), usage: counts(last) },
})
const turn = (moment: number, ...rows: Array<Row>) => [
  event("task_started", { turn_id: idAt(moment) }),
  ...rows,
  event("task_complete", { turn_id: idAt(moment), last_agent_message: `Turn ${moment}.` }),
]
const prompt = event("user_message", { message: "Go." })
const mail = (author: string, text: string) => response("agent_message", { author, content: [{ text }] })

async function read(...files: Array<Array<Row>>) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-history-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [index, rows] of files.entries()) {
    const lines = rows.map((row, ordinal) => ({ timestamp: new Date(1e12 + ordinal).toISOString(), ordinal, ...row }))
    writeFileSync(join(folder, `${index}.jsonl`), lines.map((line) => `${JSON.stringify(line)}\n`).join(""))
  }
  const rollcall = createRollcall()
  await replayPath(rollcall, folder, { adapters: [codex] })
  return rollcall.list()
}

const migrated = (...rows: Array<Row>) => [
  childMeta({ history_mode: "paginated", subagent_history_start_ordinal: rows.length + 1 }),
  ...rows,
]

test("a migrated child that was not forked has all of its file", async () => {
  expect(await read(migrated(...turn(11, count(500, 200))))).toMatchObject([
    { status: "completed", result: "Turn 11.", usage: { inputTokens: 500, complete: true } },
  ])
})

test("a migrated fork leaves out the older turns, though their items bear its id, and goes on afterwards", async () => {
  const item = { type: "UserMessage", id: "item-1", content: [{ text: "The root's prompt." }] }
  const copied = turn(2, event("item_completed", { thread_id: CHILD, turn_id: idAt(2), item }), count(9000, 9000))
  const rows = [...migrated(...copied, ...turn(11, count(9200, 200))), ...turn(12, record(300, 300))]
  expect(await read(rows)).toMatchObject([{ run: 2, prompt: null, usage: { inputTokens: 500, complete: true } }])
})

test("a root with legacy history tells of its children of version 2 by itself", async () => {
  const activity = (event_id: string, kind: string, name: string) =>
    event("sub_agent_activity", { event_id, kind, agent_thread_id: `id-${name}`, agent_path: `/root/${name}` })
  const answer = (name: string, text: string) =>
    mail(`/root/${name}`, `Message Type: FINAL_ANSWER\nSender: x\nPayload:\n${text}`)
  const rows = turn(
    2,
    ...["twice", "stopped", "silent"].map((name) => activity(`spawn-${name}`, "started", name)),
    answer("twice", "First."),
    response("function_call", { name: "followup_task", call_id: "more" }),
    activity("more", "interacted", "twice"),
    answer("twice", "Second."),
    activity("stop", "interrupted", "stopped"),
  )
  expect(await read([meta(ROOT), ...rows])).toMatchObject([
    { name: "twice", spawnCallId: "spawn-twice", status: "completed", run: 2, result: "Second." },
    { name: "stopped", status: "interrupted" },
    { name: "silent", status: "unknown" },
  ])
})

const compacted = (message: string): Row => ({ type: "compacted", payload: { message } })
const reasoning = response("reasoning")
const output = response("function_call_output", { call_id: "call", output: "" })
const [FIRST, NEXT] = [count(100, 100), count(300, 200)]

test.each<[string, Array<Row>, string | null]>([
  ["a total that is repeated before each call", [FIRST, FIRST, reasoning, NEXT], null],
  ["a prompt in mid-call", [prompt, FIRST, reasoning, prompt, NEXT], "call_abandoned"],
  ["a prompt that waited for a tool", [prompt, reasoning, FIRST, output, prompt, NEXT], null],
  ["mail in mid-call", [FIRST, reasoning, FIRST, mail("/root", "Hurry."), NEXT], "call_abandoned"],
  ["mail between calls", [reasoning, FIRST, mail("/root", "Hurry."), NEXT], null],
  ["a stream's error", [FIRST, event("stream_error"), NEXT], "call_abandoned"],
  ["a server's compaction", [FIRST, compacted(""), NEXT], "partly_reported"],
  ["a compaction with a figure", [FIRST, FIRST, NEXT, compacted("In short."), count(300, 0)], null],
  ["a review", [FIRST, event("entered_review_mode"), NEXT], "partly_reported"],
])("usage after %s", async (_, rows, incompleteReason) => {
  const children = await read([childMeta(), ...turn(11, ...rows)])
  expect(children).toMatchObject([{ usage: { inputTokens: 300, incompleteReason } }])
})

test("a thread of Codex's own leaves the one that it worked for incomplete", async () => {
  const guardian = meta(idAt(20), { parent_thread_id: CHILD, source: { internal: "guardian" } })
  expect(await read([childMeta(), ...turn(11, FIRST)], [guardian, ...turn(21, FIRST)])).toMatchObject([
    { id: CHILD, usage: { inputTokens: 100, incompleteReason: "partly_reported" } },
  ])
})

test("a fork whose counter starts again is not let off its inheritance twice", async () => {
  const rows = [
    ...turn(2, count(9000, 9000)),
    ...turn(11, count(9200, 200)),
    ...turn(12, count(150, 150), count(450, 300)),
  ]
  expect(await read([childMeta(), meta(ROOT), ...rows])).toMatchObject([
    { usage: { inputTokens: 650, complete: true } },
  ])
})
