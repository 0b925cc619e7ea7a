import { createReadStream, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { expect, test } from "vitest"

const path = "recordings/demo/codex-nested.jsonl"
const adapters = [codex, claude]

test.each([
  ["a Buffer", () => readFileSync(path)],
  ["readline's lines", () => createInterface({ input: createReadStream(path) })],
])("replay reads %s", async (_, source) => {
  const rollcall = createRollcall()
  await replay(rollcall, source(), { adapters })
  expect(rollcall.list().map(({ name }) => name)).toEqual(["alpha", "deep"])
})

test("replay names the mistake", async () => {
  await expect(replay(createRollcall(), path, { adapters })).rejects.toThrow("looks like a path")
  await expect(replay(createRollcall(), "{}")).rejects.toThrow("needs its adapters")
  await expect(replay(createRollcall(), readFileSync(path), { adapters, provider: "claude" })).rejects.toThrow(
    "This is a recording of codex, not of claude.",
  )
})

test("attach wants an adapter, not its name", () => {
  expect(() => createRollcall().attach("codex")).toThrow("attach takes an adapter")
})

test("the wrong adapter gives a diagnostic", () => {
  const rollcall = createRollcall()
  const codes = []
  rollcall.onDiagnostic(({ code }) => codes.push(code))
  const connection = rollcall.attach(claude)
  readFileSync(path, "utf8").split("\n").forEach(connection.push)
  connection.end()
  expect(codes).toEqual(["wrong_adapter"])
})

test("an unknown id is not said to have spent exactly nothing", () => {
  expect(createRollcall().subtreeUsage("nobody")).toMatchObject({ inputTokens: 0, complete: false })
})
