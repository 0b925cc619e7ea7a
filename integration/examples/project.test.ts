// The commands of examples/README.md.

import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, inject, test } from "vitest"
import { ROOT } from "../../scripts/checkout.ts"
import { run } from "../../scripts/run.ts"

const STOPPED = join(ROOT, "recordings/pi/nested-cancel.jsonl")

const examples = inject("examples")
const read = (path: string) => readFileSync(join(examples, path), "utf8")
const node = (...args: Array<string>) => run(process.execPath, ["--import", "tsx", ...args], examples)

test("the examples type-check, with the package's declarations", async () => {
  await expect(run("npm", ["run", "typecheck"], examples)).resolves.not.toContain("error")
})

test("their tests pass", async () => {
  const report = await run("npm", ["test"], examples)
  expect(report).toContain("no spinner is left when Codex dies")
  expect(report).toContain("a child starts, its approval is answered, and Stop ends it")
  expect(report).toMatch(/ pass 6\n/)
})

test("the adapter is under 200 lines, with its live client and its Layer", () => {
  const text = ["acme", "client", "layer"].map((name) => read(`adapter/${name}.ts`)).join("")
  expect(text.split("\n").length).toBeLessThan(200)
})

/** Pi's adapter as an outside author would have it. The dot keeps it out of the type check. */
function copyOfPi(name: string, edit = (source: string) => source): string {
  const source = readFileSync(join(ROOT, "packages/pi-adapter/src/adapter.ts"), "utf8")
  const own = source.replaceAll("@agent-rollcall/core", "agent-rollcall-core").replace('name: "pi"', 'name: "mine"')
  writeFileSync(join(examples, `.${name}.ts`), edit(own))
  return `./.${name}.ts`
}

test("an adapter fails the suite by name, once it takes an abort for a failure", async () => {
  const wrong = copyOfPi("wrong", (source) => source.replace('"aborted" ? "interrupted"', '"aborted" ? "failed"'))
  const truth = { recording: STOPPED, subagents: [{ id: "call_a", status: "interrupted" }], owners: {} }
  writeFileSync(
    join(examples, ".wrong.test.ts"),
    `import { assertConformance } from "agent-rollcall/testkit"
    import { pi } from "${wrong}"
    assertConformance({ adapter: pi, recordings: [${JSON.stringify(truth)}] })`,
  )
  await expect(node(".wrong.test.ts")).rejects.toThrow("breaks the promise ends-for-the-right-reason")
})

test("the command loads an outside adapter", async () => {
  const command = "node_modules/agent-rollcall/dist/bin/rollcall.js"
  const json = await node(command, "replay", "--adapter", copyOfPi("mine"), STOPPED, "--json")
  expect(JSON.parse(json).subagents).toMatchObject([
    { id: "call_a", provider: "mine", status: "interrupted" },
    { parentId: "call_a", status: "interrupted" },
  ])
})
