// The guide's three files, run as a reader would: against the built package, under node:test.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { transformSync } from "esbuild"
import { afterAll, beforeAll, expect, test } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { run } from "../scripts/run.ts"

const guide = readFileSync(join(ROOT, "docs/adapters.md"), "utf8")
const block = (language: string) => guide.split(`\`\`\`${language}\n`)[1]!.split("```")[0]!
const compiled = transformSync(block("ts"), { loader: "ts" }).code

let project = ""
const write = (name: string, text: string) => writeFileSync(join(project, name), text)
const node = (...args: Array<string>) => run(process.execPath, args, project)

beforeAll(() => {
  project = mkdtempSync(join(tmpdir(), "rollcall-guide-"))
  mkdirSync(join(project, "node_modules"))
  symlinkSync(ROOT, join(project, "node_modules/agent-rollcall"), "junction")
  write("package.json", '{"type":"module"}')
  write("acme.jsonl", block("jsonl"))
  write("acme.js", compiled)
  write("acme.test.js", block("js"))
})

afterAll(() => rmSync(project, { recursive: true, force: true }))

test("the example is under 200 lines, with its recording and its test", () => {
  expect(["jsonl", "ts", "js"].map(block).join("").split("\n").length).toBeLessThan(200)
})

test("it passes the suite", async () => {
  expect(await node("--test", "--test-reporter=tap", "acme.test.js")).toMatch(/# pass 15\n# fail 0\n/)
})

test("it fails the suite by name, once it takes idle for success", async () => {
  write("wrong.js", compiled.replace('type: "hint"', 'type: "report"'))
  write("wrong.test.js", block("js").replace("./acme.js", "./wrong.js"))
  await expect(node("--test", "wrong.test.js")).rejects.toThrow("breaks the promise ends-for-the-right-reason")
})

test("the command loads it", async () => {
  const json = await node(
    join(ROOT, "dist/bin/rollcall.js"),
    "replay",
    "--adapter",
    "./acme.js",
    "acme.jsonl",
    "--json",
  )
  expect(JSON.parse(json).subagents).toMatchObject([
    { name: "scout", provider: "acme", status: "completed" },
    { name: "digger", parentId: "a1", status: "failed" },
  ])
})
