import { readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { read, rollcall, ROOT } from "./support.ts"

const manual = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"))
const examples = ["README.md", ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
  Array.from(read(page).matchAll(/^```console\n(.*)\n([^]*?)^```$/gm), ([, line, output]) => ({ page, line, output })),
)

test.each(examples)("$page: $line", async ({ line, output }) => {
  const invocation = /^\$ ((?:\w+=\S+ )*)(?:npx )?rollcall (.*)$/.exec(line)
  expect(invocation, "A console block holds one rollcall command, and then its output.").not.toBeNull()
  const [, variables, command] = invocation!
  const env = { HOME: "/absent", ...Object.fromEntries(variables.match(/\S+/g)?.map((pair) => pair.split("=")) ?? []) }
  expect(await rollcall(command.split(" "), { env })).toEqual({ code: 0, stdout: output, stderr: "" })
})
