import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { claude } from "../src/index.ts"
import { noticesIn } from "../src/notices.ts"
import { isQuiet } from "../src/saved/rows.ts"

const SAMPLES = fileURLToPath(new URL("../../../recordings/saved/claude", import.meta.url))
const CHILD = /agent-\w+\.jsonl$/
const META = /\.meta\.json$/
const ROOT = /-[\da-f]{12}\.jsonl$/

const filesIn = (folder: string, pattern: RegExp) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name))

function copyOf(sample: string, ...without: Array<RegExp>) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-saved-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  cpSync(join(SAMPLES, sample), folder, { recursive: true, filter: (path) => !without.some((no) => no.test(path)) })
  return folder
}

function edit(folder: string, pattern: RegExp, change: (text: string) => string) {
  for (const path of filesIn(folder, pattern)) writeFileSync(path, change(readFileSync(path, "utf8")))
  return folder
}

async function read(path: string, codes: Array<string> = []) {
  const rollcall = createRollcall()
  const diagnostics: Array<unknown> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  await replayPath(rollcall, path, { adapters: [claude] })
  expect(diagnostics).toMatchObject(codes.map((code) => ({ code })))
  return rollcall.list()
}

const spent = (inputTokens: number, outputTokens: number, complete: boolean) => ({
  inputTokens,
  outputTokens,
  complete,
})
const failed = { id: "a44be13048b8fb4d4", status: "failed", error: expect.stringContaining("API Error: 400") }
const resumed = { name: "Job a", status: "completed", run: 2, result: "Second report." }
const forked = { parentId: null, result: "Noted.", steps: 1, toolCalls: 0, usage: spent(1000, 20, true) }

const WHOLE = {
  nested: [
    { name: "Job a", parentId: null, status: "completed", usage: spent(19900, 49, true) },
    { name: "Job g", parentId: "acfe4e72d5c215f16", result: "Report from g.", usage: spent(21900, 69, true) },
  ],
  fork: [
    { name: "Job f", prompt: "Do the forked job.", ...forked },
    { name: "Job h", prompt: "Do the other job.", ...forked },
  ],
  "send-message-resume": [{ ...resumed, usage: spent(61000, 110, true) }],
  "stop-task": [{ name: "Job a", status: "interrupted", run: 1, usage: spent(7300, 23, false) }],
  "fail-foreground": [{ ...failed, usage: spent(7300, 23, false) }],
  "sigkill-background": [{ name: "Job a", status: "unknown", usage: spent(7300, 23, false) }],
}

it.each(Object.entries(WHOLE))("reads %s, with its meta files and without", async (sample, expected) => {
  expect(await read(join(SAMPLES, sample))).toMatchObject(expected)
  expect(await read(copyOf(sample, META))).toMatchObject(expected)
})

it.each([
  ["send-message-resume", { ...resumed, usage: { complete: false } }],
  ["stop-task", { name: "Job a", status: "interrupted", run: 1 }],
  ["fail-foreground", failed],
  ["sigkill-background", { name: "Job a", status: "unknown" }],
])("takes what the root's file alone knows of %s", async (sample, expected) => {
  expect(await read(copyOf(sample, /subagents/), ["missing_file"])).toMatchObject([expected])
})

it.each(Object.keys(WHOLE))("makes no event when %s is read again", async (sample) => {
  const rollcall = createRollcall()
  await replayPath(rollcall, join(SAMPLES, sample), { adapters: [claude] })
  const events: Array<unknown> = []
  rollcall.subscribe((event) => events.push(event))
  await replayPath(rollcall, join(SAMPLES, sample), { adapters: [claude] })
  expect(events).toEqual([])
})

it("shows a grandchild whose file is alone", async () => {
  const [path = ""] = filesIn(copyOf("nested", ROOT, /agent-acfe/), CHILD)
  expect(await read(path)).toMatchObject([{ name: "Job g", parentId: null, usage: spent(21900, 69, true) }])
})

it("takes a grandchild from the text of its caller's file", async () => {
  const [, grandchild] = await read(copyOf("nested", /agent-abb1/), ["missing_file"])
  expect(grandchild).toMatchObject({ id: "abb114b6b34582b1c", status: "completed", result: "Report from g." })
})

it("lets a child's own file overrule its parent's", async () => {
  const folder = edit(copyOf("stop-task"), ROOT, (text) => text.replaceAll("killed", "completed"))
  expect(await read(folder)).toMatchObject(WHOLE["stop-task"])
})

it("ends a child by its parent's word, and claims no exact usage, when stop reasons were not saved", async () => {
  const folder = edit(copyOf("nested", META), CHILD, (text) =>
    text.replace(/"stop_reason":"\w+"/g, '"stop_reason":null'),
  )
  const ended = { status: "completed", usage: { complete: false } }
  expect(await read(folder)).toMatchObject([ended, ended])
})

it("puts a workflow's agents under it", async () => {
  const [workflow, ...agents] = await read(copyOf("workflow", /journal/))
  expect(workflow).toMatchObject({ role: "workflow", name: "Two jobs", status: "completed" })
  const agent = { parentId: workflow?.id, status: "completed", usage: spent(1000, 20, true) }
  expect(agents).toMatchObject([agent, agent])
  expect(agents.map(({ prompt }) => prompt).sort()).toEqual(["[[actor:a]] Do job a", "[[actor:b]] Do job b"])
})

it("finds a notice in each kind of row, and none in a quotation", () => {
  const notice = (result: string) =>
    `<task-notification><task-id>a1</task-id><status>completed</status><result>${result}</result></task-notification>`
  const text = notice("<status>failed</status>")
  const found = [
    { type: "queue-operation", operation: "enqueue", content: text },
    { type: "user", message: { content: text } },
    { type: "attachment", attachment: { type: "queued_command", prompt: text } },
  ].flatMap(noticesIn)
  expect(found.map(({ status }) => status)).toEqual(["completed", "completed", "completed"])
  expect(new Set(found.map(({ key }) => key)).size).toBe(1)
  expect(noticesIn({ type: "user", message: { content: `What is ${text}?` } })).toEqual([])
})

it("skims only whole rows that say nothing", () => {
  const attachment = (type: string) => JSON.stringify({ parentUuid: null, isSidechain: false, attachment: { type } })
  expect([attachment("prompt_snapshot"), '{"type":"api-request-blob","a":1}'].map(isQuiet)).toEqual([true, true])
  const others = [attachment("queued_command"), '{"type":"api-request","a', '{"a":{"type":"api-request"}}']
  expect(others.filter(isQuiet)).toEqual([])
})

it("reads the array that `claude -p --output-format json --verbose` prints", async () => {
  const children = await read(join(SAMPLES, "print.json"))
  const statuses = Object.fromEntries(children.map(({ name, status }) => [name, status]))
  expect(statuses).toEqual({ one: "completed", inner: "completed", bad: "failed" })
})
