// "Write an adapter", held against the adapter that it quotes.

import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { rollcall } from "../packages/cli/test/support.ts"
import { ROOT } from "../scripts/checkout.ts"

const read = (path) => readFileSync(join(ROOT, path), "utf8")
const page = read("docs/adapters.md")
const source = read("packages/pi-adapter/src/adapter.ts")
const unindented = (text) => `\n${text.replaceAll(/^ +/gm, "")}`

// A `ts` block is a whole program, which is compiled, so the excerpts are marked `tsx`.
test("each excerpt is whole lines of the source", () => {
  const excerpts = [...page.matchAll(/```tsx\n([^]*?)```/g)].map(([, code]) => unindented(code))
  expect(excerpts.length).toBeGreaterThan(0)
  expect(excerpts.filter((code) => !unindented(source).includes(code))).toEqual([])
})

test("the adapter is under 200 lines, and imports only the public API", () => {
  expect(source.split("\n").length).toBeLessThan(200)
  expect(new Set(source.match(/(?<= from ").*(?=")/g))).toEqual(new Set(["@agent-rollcall/core/adapter"]))
})

test("the command prints what the page shows", async () => {
  const [, command, stdout] = /```console\n\$ rollcall (.*)\n([^]*?)```/.exec(page)
  expect(await rollcall(command.split(" "))).toEqual({ code: 0, stdout, stderr: "" })
})
