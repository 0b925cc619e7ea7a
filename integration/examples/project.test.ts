// The commands of examples/README.md.

import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, inject, test } from "vitest"
import { run } from "../../scripts/run.ts"

const examples = inject("examples")
const read = (path: string) => readFileSync(join(examples, path), "utf8")
const node = (...args: Array<string>) => run(process.execPath, ["--import", "tsx", ...args], examples)

test("the examples type-check, with the package's declarations", async () => {
  await expect(run("npm", ["run", "typecheck"], examples)).resolves.not.toContain("error")
})

test("their tests pass", async () => {
  const report = await run("npm", ["test"], examples)
  expect(report).toContain("no spinner is left when Codex dies")
  expect(report).toContain("restore-changes-nothing")
  expect(report).toContain("a child starts, its approval is answered, and Stop ends it")
  expect(report).toMatch(/ pass 22\n/)
})

test("the adapter is under 200 lines, with its live client and its Layer", () => {
  const text = ["acme", "client", "layer"].map((name) => read(`adapter/${name}.ts`)).join("")
  expect(text.split("\n").length).toBeLessThan(200)
})

test("the adapter fails the suite by name, once it takes idle for success", async () => {
  // The dot keeps them out of the type check.
  writeFileSync(join(examples, "adapter/.wrong.ts"), read("adapter/acme.ts").replace('type: "hint"', 'type: "report"'))
  writeFileSync(
    join(examples, "adapter/.wrong.test.ts"),
    read("adapter/acme.test.ts").replace("./acme.ts", "./.wrong.ts"),
  )
  await expect(node("adapter/.wrong.test.ts")).rejects.toThrow("breaks the promise ends-for-the-right-reason")
})

test("the command loads the adapter", async () => {
  const command = "node_modules/agent-rollcall/dist/bin/rollcall.js"
  const json = await node(command, "replay", "--adapter", "./adapter/acme.ts", "adapter/acme.jsonl", "--json")
  expect(JSON.parse(json).subagents).toMatchObject([
    { name: "scout", provider: "acme", status: "completed" },
    { name: "digger", parentId: "a1", status: "failed" },
  ])
})
