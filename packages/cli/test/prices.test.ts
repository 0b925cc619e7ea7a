import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { priceList } from "@agent-rollcall/prices"
import { waitForUpdate } from "@pydantic/genai-prices"
import { expect, onTestFinished, test } from "vitest"
import { costOfChild, costOfTree, formatCost } from "@agent-rollcall/feed/internal/display"
import { jsonl, linesOf, PARALLEL, rollcall } from "./support.ts"

const AT = Date.UTC(2026, 5, 1, 12)
const USAGE = { input_tokens: 1000, output_tokens: 100 }

function fileOf(content) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-prices-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, "prices.json"), content)
  return join(folder, "prices.json")
}

/** Claude's frames, with one child and one request for each model. */
const inputOf = (models) =>
  jsonl(
    models
      .flatMap((model, n) => [
        { type: "system", subtype: "task_started", task_id: `t${n}`, tool_use_id: `c${n}`, task_type: "local_agent" },
        { type: "assistant", parent_tool_use_id: `c${n}`, message: { id: `m${n}`, model, content: [], usage: USAGE } },
      ])
      .map((frame) => ({ rollcall: "inbound", at: AT, frame: { ...frame, session_id: "root" } })),
  )

async function estimates(models, ...args) {
  const { stdout, stderr } = await rollcall(["replay", "--json", ...args], { input: inputOf(models) })
  expect(stderr).toBe("")
  return JSON.parse(stdout).subagents.map(({ estimatedCostUsd }) => estimatedCostUsd)
}

test("the command's copy of the list prices every model as the library does", async () => {
  const providers = await waitForUpdate()
  const names = providers.flatMap(({ id, models }) => models.flatMap((model) => [model.id, `${id}/${model.id}`]))
  const models = [...new Set(names), "no-such-model"]
  const lookup = priceList()
  const expected = models.map((model) => {
    const price = lookup(model, { inputTokens: 1000, at: AT })
    return price === undefined ? null : expect.closeTo((1000 * price.input + 100 * price.output) / 1e6, 9)
  })
  expect(expected.filter(Boolean).length).toBeGreaterThan(1000)
  expect(await estimates(models)).toEqual(expected)
})

test("events have estimates too", async () => {
  const { stdout } = await rollcall(["replay", "--events", PARALLEL])
  expect(JSON.parse(linesOf(stdout).at(-1)).subagent.estimatedCostUsd).toBeGreaterThan(0)
})

const TABLE = JSON.stringify({ house: { input: 10, output: 100 }, "claude-sonnet-4-5": { input: 0, output: 0 } })

test.each([
  ["UTF-8", TABLE],
  ["UTF-8 with a mark", `\ufeff${TABLE}\r\n`],
  ["UTF-16", Buffer.from(`\ufeff${TABLE}`, "utf16le")],
])("--prices in %s comes before the list", async (_, content) => {
  const models = ["house", "claude-sonnet-4-5-20250929", "claude-haiku-4-5"]
  expect(await estimates(models, "--prices", fileOf(content))).toEqual([0.02, 0, 0.0015])
})

test.each([
  ["", /is not JSON/],
  ["[]", /must hold a JSON object/],
  ['{"m":{"input":1}}', /The price of "m" needs a number of at least 0 as its output/],
  ['{"m":{"input":-1,"output":1}}', /as its input, not -1/],
  ['{"m":{"input":"1","output":1}}', /as its input, not "1"/],
  ['{"m":{"input":1,"output":1,"cached":1}}', /has no rate named cached/],
  [" ".repeat(5e6), /longer than 4194304 bytes/],
])("bad prices are a usage error that names the file (%#)", async (content, message) => {
  const file = fileOf(content)
  const { code, stdout, stderr } = await rollcall(["replay", PARALLEL, "--prices", file])
  expect([code, stdout, linesOf(stderr)]).toEqual([2, "", [expect.stringMatching(message)]])
  expect(stderr).toContain(file)
})

test("mcp checks its prices before it serves", async () => {
  const config = fileOf('{"default":{"provider":"claude"}}')
  const { code, stderr } = await rollcall(["mcp", "--config", config, "--prices", "missing.json"])
  expect([code, stderr]).toEqual([2, "rollcall: Cannot read missing.json: no such file or directory.\n"])
})

test("the tree names a model with no price, and marks the total that lacks it", async () => {
  const { stdout } = await rollcall(["replay"], { input: inputOf(["claude-haiku-4-5", "house\x1b[2J"]) })
  expect(stdout).toMatch(/ out · ≥~\$0\.0015\n.*no price for house\n$/)
})

test.each([
  [true, "~$0.00"],
  [false, ""],
])("no dollars are a figure only if that is exact: %s", (complete, shown) => {
  const spent = { costUsd: null, estimatedCostUsd: 0, estimateComplete: complete, usage: { complete } }
  expect([formatCost(costOfChild(spent)), formatCost(costOfTree(spent))]).toEqual([shown, shown])
})

test("dollars round down", () => {
  const shown = [0, 0.000_012_39, 0.29, 0.999_99, 12.999].map((usd) => formatCost({ usd, isComplete: true }))
  expect(shown).toEqual(["$0.00", "$0.0000123", "$0.2900", "$0.9999", "$12.99"])
})
