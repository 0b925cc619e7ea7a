// Roots, background tasks and transcripts, as the command prints them.

import { appendFileSync, cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { codex, jsonl, linesOf, NESTED, PARALLEL, read, rollcall, ROOT } from "./support.ts"

const FOLLOW_UP = "recordings/codex/v1-fail-then-followup.jsonl"

const system = (subtype, fields) => ({ type: "system", subtype, session_id: "chat", ...fields })
const shell = (id, description) =>
  system("task_started", { task_id: id, description, task_type: "local_bash", is_backgrounded: true })
const SHELLS = jsonl([
  system("init"),
  shell("open", "npm run\x1b[2J dev"),
  shell("over", "make"),
  system("task_notification", { task_id: "over", status: "failed" }),
  { type: "result", subtype: "success", is_error: false, result: "Started.", session_id: "chat" },
])

async function json(args, options?) {
  const { code, stdout, stderr } = await rollcall([...args, "--json"], options)
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
  return JSON.parse(stdout)
}

function newDb() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-panel-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, "store.db")
}

describe("roots and tasks", () => {
  const idsIn = ({ subagents, roots, tasks }) => [
    subagents.length,
    roots.map(({ provider }) => provider),
    tasks.map(({ id }) => id),
  ]

  test.each([
    [[], [2, ["codex", "claude"], ["open", "over"]]],
    [
      ["--root", "cha"],
      [0, ["claude"], ["open", "over"]],
    ],
    [
      ["--status", "failed"],
      [0, ["claude"], ["over"]],
    ],
    [
      ["--status", "completed"],
      [2, ["codex"], []],
    ],
    [
      ["--until", "2001-01-01"],
      [0, ["claude"], ["open", "over"]],
    ],
  ])("are in the JSON, filtered by %j", async (filter, expected) => {
    const printed = await json(["replay", NESTED, "-", "--keep-open", ...filter], { input: SHELLS })
    expect(Object.keys(printed)).toEqual(["subagents", "roots", "tasks"])
    expect(idsIn(printed)).toEqual(expected)
  })

  test("the tree shows a root's state and its open tasks, though it has no subagent", async () => {
    const { stdout } = await rollcall(["replay", "--keep-open"], { input: SHELLS })
    expect(linesOf(stdout)).toEqual(["claude chat  monitoring", "   ● shell: npm run dev", "", "No subagents."])
  })
})

describe("replay --transcript", () => {
  test("gives one page as JSON, the same from a file and a pipe", async () => {
    const page = await json(["replay", FOLLOW_UP, "--transcript", "78722f2b"])
    expect(page).toMatchObject({
      next: null,
      complete: true,
      items: [{ run: 1 }, { run: 2 }, { text: "alpha recovered." }],
    })
    expect(await json(["replay", "--transcript", "78722f2b"], { input: read(FOLLOW_UP) })).toEqual(page)
  })

  test("has more items than a page of the library", async () => {
    const said = Array.from({ length: 1500 }, (_, n) =>
      codex.item("a", { type: "agentMessage", id: `m${n}`, text: "Hm." }),
    )
    const input = jsonl([codex.root(), codex.spawn("root", "a"), codex.begin("a"), ...said, codex.end("a")])
    const { items, next, complete } = await json(["replay", "--transcript", "a"], { input })
    expect([items.length, next, complete]).toEqual([1500, null, true])
  })

  test("shows earlier runs, the model and the cost", async () => {
    const { stdout } = await rollcall(["replay", FOLLOW_UP, "--transcript", "78722f2b"])
    expect(stdout).toMatch(
      /\n✗ failed {2}run 1 · \d+ms · Scripted HTTP 400.*\n✓ completed {2}run 2 .*\ngpt-5\.5 · .*~\$0\.\d+/,
    )
    expect(stdout).not.toContain("may not be whole")
  })

  test("shows where a child waited for approval", async () => {
    const path = "recordings/codex/v1-approval.jsonl"
    const [{ id }] = (await json(["replay", path])).subagents
    expect((await rollcall(["replay", path, "--transcript", id])).stdout).toMatch(
      /\n→ [^]*\n\? waits for approval\n[^]*\n← /,
    )
  })

  test("says why it is not whole", async () => {
    const input = jsonl([codex.root(), codex.spawn("root", "a"), codex.begin("a"), codex.say("a", "So far.")])
    const lastLine = async (...args) =>
      linesOf((await rollcall(["replay", "--transcript", "a", ...args], { input })).stdout).at(-1)
    expect(await lastLine()).toMatch(/^This transcript may not be whole: the subagent's end was not seen/)
    expect(await lastLine("--keep-open")).toMatch(/still at work\.$/)
  })

  test("falls back to the provider's saved file", async () => {
    const home = join(ROOT, "recordings/saved/claude/nested")
    const path = "recordings/claude/nested.jsonl"
    const { id } = (await json(["replay", path])).subagents.at(-1)
    const whole = await json(["replay", home, "--transcript", id])
    expect(whole.complete).toBe(true)
    expect(await json(["replay", path, "--transcript", id], { env: { HOME: ROOT } })).toMatchObject({ complete: false })
    expect(await json(["replay", path, "--transcript", id], { env: { CLAUDE_CONFIG_DIR: home } })).toEqual(whole)
  })
})

describe("a store", () => {
  test("gives the roots and tasks that the replay did, and a replay only its own", async () => {
    const db = newDb()
    await json(["replay", PARALLEL, "--db", db])
    const plain = await json(["replay", "--keep-open"], { input: SHELLS })
    expect(await json(["replay", "--keep-open", "--db", db], { input: SHELLS })).toEqual(plain)
    expect(await json(["show", "--db", db, "--root", "chat"])).toEqual(plain)
    expect((await json(["show", "--db", db])).roots.map(({ subagentCount }) => subagentCount)).toEqual([3, 0])
    expect(await json(["show", "--db", db, "--provider", "codex"])).toEqual({ subagents: [], roots: [], tasks: [] })
    expect((await rollcall(["show", "--db", db])).stdout).toContain("chat  host gone\n   ◌ shell: npm run dev\n")
  })

  test("keeps transcripts, and shows one as the replay does", async () => {
    const db = newDb()
    await json(["replay", FOLLOW_UP, "--db", db])
    const show = ["show", "--db", db, "--transcript", "78722f2b"]
    const replay = ["replay", FOLLOW_UP, "--transcript", "78722f2b"]
    expect(await json(show)).toEqual(await json(replay))
    expect(await rollcall(show)).toEqual(await rollcall(replay))
  })

  test("with --no-transcripts holds no word of one, says so, and falls back to the saved file", async () => {
    const db = newDb()
    const home = join(ROOT, "recordings/saved/claude/nested")
    await json(["replay", home, "--db", db, "--no-transcripts"])
    expect(readFileSync(db, "latin1")).not.toContain('"kind":"tool_call"')
    const show = ["show", "--db", db, "--transcript", "Job g"]
    const { stdout } = await rollcall(show, { env: { HOME: ROOT } })
    expect(linesOf(stdout).at(-1)).toMatch(/^This transcript may not be whole: it was not kept/)
    const whole = await json(["replay", home, "--transcript", "Job g"])
    expect(await json(show, { env: { CLAUDE_CONFIG_DIR: home } })).toEqual({ ...whole, complete: true })
  })

  test("names what is wrong with an id", async () => {
    const db = newDb()
    const { roots } = await json(["replay", NESTED, "--db", db])
    for (const [id, message] of [
      ["nobody", /^rollcall: No subagent matches "nobody"; the store has .*\(alpha\)/],
      [roots[0].id, /is a root, and only a subagent has a transcript/],
    ]) {
      const expected = { code: 1, stdout: "", stderr: expect.stringMatching(message) }
      expect(await rollcall(["show", "--db", db, "--transcript", id])).toEqual(expected)
    }
  })

  test("marks a total as a lower bound if a child could not be read, and not otherwise", async () => {
    const db = newDb()
    const home = join(dirname(db), "home")
    cpSync(join(ROOT, "recordings/saved/codex/v2-nested"), home, { recursive: true })
    await json(["replay", home, "--db", `${db}.whole`])
    expect((await rollcall(["show", "--db", `${db}.whole`])).stdout).not.toContain("≥ more")
    const call = { type: "function_call", name: "spawn_agent", call_id: "lost", arguments: "{}" }
    const [root] = readdirSync(home, { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".jsonl"))
      .toSorted()
    const output = { type: "function_call_output", call_id: "lost", output: '{"task_name":"/root/lost"}' }
    appendFileSync(join(home, root), jsonl([call, output].map((payload) => ({ type: "response_item", payload }))))
    expect((await rollcall(["replay", home, "--db", db])).stdout).toContain("subagents may be missing")
    expect((await rollcall(["show", "--db", db])).stdout).toMatch(/ ≥5\.7k tokens in[^]*subagents may be missing/)
  })
})
