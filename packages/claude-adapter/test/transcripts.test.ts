import { createRollcall, type Item, type Rollcall } from "@agent-rollcall/core"
import { appendFile } from "node:fs/promises"
import { join } from "node:path"
import { expect, it } from "vitest"
import { claude } from "../src/index.ts"
import { SavedSource } from "../src/live/saved-source.ts"
import { ended, init, list, started } from "./frames.ts"
import { FRAMES, live, saved, transcriptOf } from "./panel.ts"
import * as rows from "./saved-rows.ts"
import { recording, until } from "./support.ts"

const gapsIn = (rollcall: Rollcall) =>
  Promise.all(rollcall.list().map(async ({ id }) => (await rollcall.transcript(id)).incompleteReason))

const from = (id: string, type: string, uuid: string, block: object) => ({
  type,
  uuid,
  agent_id: id,
  parent_tool_use_id: "call",
  message: { id: uuid, model: "sonnet", content: [block] },
})

it("gives a child's prompts, reasoning and plans, the same live and saved", async () => {
  const page = await transcriptOf(live().rollcall, "fore")
  expect(page.complete).toBe(true)
  expect(page.items.filter(({ kind }) => kind !== "tool_result")).toMatchObject([
    { role: "user", text: "[[actor:fore]] Go.", run: 1 },
    { kind: "reasoning", text: "Two steps." },
    { text: "planning" },
    { name: "TaskCreate" },
    { kind: "plan", steps: [{ text: "Serve", status: "pending" }] },
    { name: "TaskUpdate" },
    { kind: "plan", steps: [{ text: "Serve", status: "completed" }] },
    { name: "Bash" },
    { text: "once", run: 1 },
    { role: "user", text: "Again.", run: 2 },
    { text: "twice", run: 2 },
  ])
  expect(await transcriptOf(await saved(), "fore")).toEqual(page)
})

it("leaves a message that steered a child to its file", async () => {
  const [heard, read] = [await transcriptOf(live().rollcall, "back"), await transcriptOf(await saved(), "back")]
  expect(heard.incompleteReason).toBe("partly_reported")
  expect(read.complete).toBe(true)
  expect(read.items.at(-2)).toMatchObject({ role: "user", text: "Be brief." })
  expect(read.items.toSpliced(-2, 1)).toEqual(heard.items)
})

it("gives only the forwarded items to onItem, and remembers nothing for transcripts unless they are wanted", () => {
  const rollcall = createRollcall()
  const items: Array<Item> = []
  rollcall.onItem(({ item }) => items.push(item))
  FRAMES.forEach(rollcall.attach(claude).push)
  expect(items.filter((item) => item.kind === "text" && item.role === "user")).toHaveLength(1)
  expect(JSON.stringify(rollcall.snapshot())).not.toMatch(/Two steps|"(?:steps|silent|runs):/)
})

it.each([
  ["forward-text", [null, null], []],
  ["background", [null], []],
  ["nested-background", [null, null], []],
  ["foreground", ["partly_reported"], ["text_not_forwarded"]],
  ["nested", ["partly_reported", "partly_reported"], ["text_not_forwarded"]],
  ["interrupt-foreground", ["partly_reported"], []],
  ["moved-to-background", ["partly_reported"], []],
  ["child-own-shell", ["partly_reported"], []],
])("knows whether the frames of %s hold everything", async (name, gaps, expected) => {
  const { rollcall, codes } = live(recording(name))
  expect(await gapsIn(rollcall)).toEqual(gaps)
  expect(codes).toEqual(expected)
})

it("says nothing of withheld text to an app that wants no items", () => {
  expect(live(recording("foreground"), {}).codes).toEqual([])
})

it("calls no transcript whole that was joined midway or in a later run, or is known only from a list", async () => {
  const frames = recording("background")
  const missed = until(frames, ({ subtype }) => subtype === "task_started").length
  expect(await gapsIn(live(frames.slice(missed)).rollcall)).toEqual(["partly_reported"])
  const resumed = recording("claude-send-message-after-restart", "resumed")
  expect(await gapsIn(live(resumed).rollcall)).toEqual(["partly_reported"])
  const listed = [init(), list(started("a")), from("a", "assistant", "u", rows.text("found")), ended("a")]
  expect(await gapsIn(live(listed).rollcall)).toEqual(["partly_reported"])
})

it("keeps a plan through refused, renamed, foreign and deleted steps", async () => {
  const call = (id: string, name: string, input: Record<string, unknown>) =>
    from("a", "assistant", id, rows.use(id, name, input))
  const answer = (id: string, content: string, isError = false) =>
    from("a", "user", `${id}r`, { type: "tool_result", tool_use_id: id, content, is_error: isError })
  const { rollcall } = live([
    started("a", { tool_use_id: "call", prompt: "Go." }),
    call("1", "TodoWrite", {
      todos: [{ content: "Read", status: "in_progress" }, null, { content: "Odd", status: 7 }],
    }),
    call("2", "TaskCreate", { subject: "Refused" }),
    answer("2", "No such tool", true),
    call("3", "TaskCreate", { subject: "Mine" }),
    answer("3", "Task #4 created successfully: Mine"),
    call("4", "TaskUpdate", { taskId: "4", subject: "Renamed" }),
    call("5", "TaskUpdate", { taskId: "2", status: "in_progress" }),
    call("6", "TaskUpdate", { taskId: "4", status: "deleted" }),
    call("7", "TaskUpdate", { taskId: "2", owner: "me" }),
    call("8", "TodoWrite", { todos: "none" }),
  ])
  const plans = (await rollcall.transcript("a")).items.flatMap((item) =>
    item.kind === "plan" ? item.steps.map(({ text, status }) => `${text}: ${status}`).join(", ") : [],
  )
  expect(plans).toEqual([
    "Read: in_progress, Odd: pending",
    "Refused: pending",
    "Mine: pending",
    "Renamed: pending",
    "Renamed: pending, Task #2: in_progress",
    "Task #2: in_progress",
  ])
})

it.each([
  [
    "its answer",
    [
      rows.user("Sort it."),
      rows.reply("m-r", rows.text("Looking."), "tool_use"),
      rows.calls("r", "Read"),
      rows.returns("r", "notes"),
    ],
  ],
  ["a call", [rows.user("Sort it."), rows.returns("lost", "output"), rows.answers("Sorted.")]],
])("does not call a saved transcript whole that lacks %s", async (_what, own) => {
  const home = rows.save([
    ...rows.root(rows.spawns("c")),
    ...rows.by("a1", ...own),
    ...rows.root(rows.completed("c", "a1", "Sorted.")),
  ])
  expect(await gapsIn(await saved(home))).toEqual(["partly_reported"])
})

it("waits for the file of a child that has just ended to hold its answer", async () => {
  const home = rows.save([...rows.root(rows.spawns("c")), ...rows.by("a1", rows.user("Sort it."))])
  const source = new SavedSource({ CLAUDE_CONFIG_DIR: home })
  const read = () => source.read({ provider: "claude", threadId: "a1", rootThreadId: rows.ROOT })
  source.see({ ...ended("a1"), report_message_uuids: ["last"] })
  expect(await read()).toMatchObject({ items: [{ text: "Sort it." }], isWhole: false })
  const reading = read()
  const path = join(home, "projects", "-app", rows.ROOT, "subagents", "agent-a1.jsonl")
  await appendFile(path, `${JSON.stringify({ ...rows.answers("Sorted."), uuid: "last" })}\n`)
  expect(await reading).toMatchObject({ items: [{}, { text: "Sorted." }], isWhole: true })
})
