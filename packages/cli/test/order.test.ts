import { expect, test } from "vitest"
import { renderLive } from "../src/views/display.ts"
import { sorted } from "../src/order.ts"
import { codex, jsonl, linesOf, NESTED, PARALLEL, rollcall } from "./support.ts"

const FOLLOWED_UP = "recordings/saved/codex/v1-fail-then-followup"

function spend(threadId, inputTokens) {
  const total = { totalTokens: inputTokens, inputTokens, cachedInputTokens: 0, outputTokens: 0 }
  return { method: "thread/tokenUsage/updated", params: { threadId, tokenUsage: { total, last: total } } }
}

const child = (parent, id, tokens) => [codex.spawn(parent, id), codex.begin(id), spend(id, tokens), codex.end(id)]

const TWO_TREES = jsonl([
  codex.root("lesser"),
  ...child("lesser", "alone", 500),
  codex.root("greater"),
  ...child("greater", "cheap", 10),
  ...child("cheap", "small", 20),
  ...child("cheap", "huge", 9000),
  ...child("greater", "dear", 300),
])

const idsOf = (records) => records.map(({ id }) => id).join(" ")
const namesIn = (lines) => lines.flatMap((line) => /✓ (\w+)/.exec(line)?.[1] ?? []).join(" ")

test.each([
  [[], "alone cheap small huge dear", "lesser greater"],
  [["--sort", "tokens"], "dear cheap huge small alone", "greater lesser"],
  [["--sort", "tokens", "--flat"], "huge alone dear small cheap", "greater lesser"],
  [["--sort", "cost", "--flat"], "huge alone dear small cheap", "greater lesser"],
])("%j gives the tree and the JSON one order", async (flags, children, roots) => {
  const replay = async (...more) => (await rollcall(["replay", ...flags, ...more], { input: TWO_TREES })).stdout
  const [text, json] = await Promise.all([replay(), replay("--json").then(JSON.parse)])
  expect(Object.keys(json)).toEqual(["subagents", "roots", "tasks"])
  expect([namesIn(linesOf(text)), idsOf(json.subagents), idsOf(json.roots)]).toEqual([children, children, roots])
})

test.each([
  ["cost", "Job c,Job b,Job a,alpha,deep"],
  ["time", "Job a,Job c,alpha,Job b,deep"],
])("a ranking by %s", async (key, names) => {
  const { stdout } = await rollcall(["replay", NESTED, PARALLEL, "--sort", key, "--flat", "--json"])
  expect(
    JSON.parse(stdout)
      .subagents.map(({ name }) => name)
      .join(),
  ).toBe(names)
})

test("a narrow terminal keeps the column that is sorted by", async () => {
  const { stdout } = await rollcall(["replay", PARALLEL, "--sort", "cost", "--flat"], { env: { COLUMNS: "20" } })
  expect(stdout).toContain("✓ Job c  ≥~$0.0323")
})

test("a live ranking that is too tall shows its top", async () => {
  const listing = JSON.parse((await rollcall(["replay", "--json"], { input: TWO_TREES })).stdout)
  const style = { width: 120, paint: (_, text) => text }
  const lines = renderLive(sorted(listing, { by: "tokens", isFlat: true }), "status", style, 6, 0)
  expect(namesIn(lines)).toBe("huge alone")
  expect(lines[0]).toContain("under cheap in greater")
})

test("the tree shows a failure that a follow-up came after, and --any-run selects by it", async () => {
  const failed = (...flags) => rollcall(["replay", FOLLOWED_UP, "--status", "failed", ...flags])
  const [latest, json, any] = await Promise.all([failed(), failed("--json"), failed("--any-run")])
  expect(latest).toMatchObject({
    stdout: "No subagents match.\n",
    stderr: expect.stringContaining("--any-run would add 1"),
  })
  expect([JSON.parse(json.stdout).subagents, json.stderr]).toEqual([[], ""])
  expect(any.stdout).toMatch(/completed .*run 2 .*\n +run 1 failed: .*400/)
})

test.each([
  [["replay", "--sort", "money"], "--sort takes tokens, cost or time, not money."],
  [["replay", "--flat"], "--flat needs --sort."],
  [["replay", "--any-run"], "--any-run needs --status."],
  [["replay", "--sort", "cost", "--explain", "a"], "Choose one of --sort and --explain."],
  [["show", "--db", "absent.db", "--sort", "cost", "--events"], "Choose one of --sort and --events."],
  [["sessions", "--by", "constructor"], "--by takes day, model or role, not constructor."],
  [["sessions", "--prices", "p.json"], "--prices needs --sort or --by."],
])("%j is refused", async (args, message) => {
  expect(await rollcall(args)).toEqual({ code: 2, stdout: "", stderr: `rollcall: ${message}\n` })
})
