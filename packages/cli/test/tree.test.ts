import { formatCount, formatDuration } from "@agent-rollcall/feed/internal/display"
import stringWidth from "string-width"
import { expect, test } from "vitest"
import { codex, jsonl, linesOf, NESTED, rollcall } from "./support.ts"
import { isLong } from "../../../checks/long.ts"

const widest = (output) => linesOf(output).reduce((most, line) => Math.max(most, stringWidth(line)), 0)

const family = jsonl([
  codex.root(),
  codex.spawn("root", "a", "調査担当のエージェント、とても長い名前を持っている"),
  codex.spawn("root", "b", "👩‍👩‍👧 cafe\u0301"),
  codex.spawn("a", "c", "grandchild"),
  codex.say("a", "結果です。".repeat(50)),
  codex.end("a"),
  codex.end("b", "failed", { message: "Out of credit" }),
])

test("shows each child under its parent, with its result or why it ended", async () => {
  const lines = linesOf((await rollcall(["replay"], { input: family })).stdout)
  expect(lines).toEqual([
    "codex root",
    expect.stringMatching(/^├─ ✓ 調査.*… +completed +≥0 tok +a +結果です。.*…$/),
    expect.stringMatching(/^│ {2}└─ \? grandchild +unknown\* +≥0 tok +c +its end was not seen$/),
    expect.stringMatching(/^└─ ✗ .* failed +≥0 tok +b +Out of credit$/),
    "",
    "3 subagents · 1 completed · 1 failed · 1 unknown · ≥0 tokens in, ≥0 out",
    "* inferred, not reported   ≥ more may have been spent",
  ])
  const statusColumns = lines.slice(1, 4).map((line) => stringWidth(line.split(/completed|unknown|failed/)[0]))
  expect(new Set(statusColumns).size).toBe(1)
})

test.each([10, 30, 61, 80, 200])("fits %i columns", async (columns) => {
  const { stdout } = await rollcall(["replay", "-", NESTED], { input: family, env: { COLUMNS: String(columns) } })
  expect(widest(stdout)).toBeLessThanOrEqual(columns)
  expect(widest(stdout)).toBeGreaterThanOrEqual(columns - 1)
  if (columns >= 30) expect(stdout).toContain("Out of credit")
})

test("NO_COLOR beats FORCE_COLOR", async () => {
  const tree = async (env) => (await rollcall(["replay", NESTED], { env })).stdout
  expect(await tree({ FORCE_COLOR: "1" })).toContain("\x1b[32m✓")
  expect(await tree({ FORCE_COLOR: "1", NO_COLOR: "1" })).toBe(await tree({}))
})

test.each([
  ["a depth of", 10_000, (index) => (index === 0 ? "root" : `n${index - 1}`), /┊10000 \? n9999 /],
  ["a breadth of", isLong ? 100_000 : 10_000, () => "root", /└─ \? n9{4,5} /],
])("copes with %s %i", async (_, length, parentOf, lastRow) => {
  const input = jsonl([
    codex.root(),
    ...Array.from({ length }, (_, index) => codex.spawn(parentOf(index), `n${index}`)),
  ])
  const { code, stdout } = await rollcall(["replay"], { input, env: { COLUMNS: "80" } })
  expect(code).toBe(0)
  expect(stdout.slice(-1000)).toMatch(lastRow)
  expect(stdout.slice(-1000)).toContain(`${length} subagents`)
  expect(widest(stdout.slice(-5000))).toBeLessThanOrEqual(80)
})

test("figures round down", () => {
  expect([999, 1000, 1999, 99_999, 999_999, 2_300_000].map(formatCount).join(" ")).toBe("999 1.0k 1.9k 99.9k 999k 2.3M")
  expect([999, 1000, 59_999, 61_000, 3_720_000].map(formatDuration).join(" ")).toBe("999ms 1.0s 59.9s 1m01s 1h02m")
})
