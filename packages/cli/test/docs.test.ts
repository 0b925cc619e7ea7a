import { expect, test } from "vitest"
import { read, rollcall } from "./support.ts"

const examples = [...read("docs/cli.md").matchAll(/```console\n\$ rollcall (.*)\n([^]*?)```/g)]

test.each(examples.map(([, command, output]) => [command, output]))("docs/cli.md: %s", async (command, output) => {
  expect(await rollcall(command.split(" "))).toEqual({ code: 0, stdout: output, stderr: "" })
})
