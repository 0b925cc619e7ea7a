import { expect, test } from "vitest"
import { read, rollcall } from "./support.ts"

const examples = ["docs/cli.md", "docs/spend.md"].flatMap((page) =>
  Array.from(read(page).matchAll(/```console\n\$ ((?:\w+=\S+ )*)rollcall (.*)\n([^]*?)```/g), (match) => {
    const [, variables, command, output] = match
    return { page, variables, command, output }
  }),
)

test.each(examples)("$page: $command", async ({ variables, command, output }) => {
  const env = { HOME: "/absent", ...Object.fromEntries(variables.match(/\S+/g)?.map((pair) => pair.split("=")) ?? []) }
  expect(await rollcall(command.split(" "), { env })).toEqual({ code: 0, stdout: output, stderr: "" })
})
