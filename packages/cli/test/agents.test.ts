// The agents that the command reaches over ACP, and the streams of theirs that it refuses.

import { claude } from "@agent-rollcall/claude-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { afterAll, expect, test } from "vitest"
import { linesOf, read, rollcall, ROOT } from "./support.ts"

const UNKNOWN_AGENT = join(ROOT, "packages/acp-adapter/test/fake-agent.mjs")
const UNSEEN = "There may be subagents that the agent has not reported."

const folder = mkdtempSync(join(tmpdir(), "rollcall-agents-"))
afterAll(() => rmSync(folder, { recursive: true }))

test("any ACP command is run, and one that is not known says that children may be unseen", async () => {
  const recording = join(folder, "unknown.jsonl")
  const ran = await rollcall([
    "run",
    "acp",
    "Hello.",
    "--record",
    recording,
    "--",
    process.execPath,
    UNKNOWN_AGENT,
    "1",
  ])
  expect(ran).toEqual({ code: 0, stdout: "Hello.\n", stderr: `rollcall: ${UNSEEN}\n` })

  const [tree, json] = await Promise.all([rollcall(["replay", recording]), rollcall(["replay", recording, "--json"])])
  expect(tree.stdout).toBe("No subagent was seen, but there may be some that this agent does not report.\n")
  expect(JSON.parse(json.stdout).roots).toMatchObject([{ mayHaveUnseenChildren: true }])
})

test("a cap says that it may not see all that such an agent spends", async () => {
  const { stderr } = await rollcall([
    "run",
    "acp",
    "Hi.",
    "--max-tokens=9",
    "--bin",
    process.execPath,
    "--",
    UNKNOWN_AGENT,
  ])
  expect(stderr).toContain("a cap counts only what is reported")
})

test("an ACP agent with no name needs its command", async () => {
  const { code, stderr } = await rollcall(["run", "acp", "Hello."])
  expect([code, stderr]).toEqual([2, expect.stringContaining("rollcall run acp PROMPT -- COMMAND...")])
})

test("the words of a prompt that lacks its quotes are not run", async () => {
  const { code, stderr } = await rollcall(["run", "acp", "Please", process.execPath, UNKNOWN_AGENT])
  expect([code, stderr]).toEqual([2, expect.stringContaining("put it in quotes")])
})

test.each([
  ["qwen", ["--acp"]],
  ["gemini", ["--acp"]],
  ["grok", ["agent", "--no-leader", "stdio"]],
  ["cursor", ["acp"]],
])("%s is started with %j", async (name, args) => {
  const bin = join(folder, `${name}.mjs`)
  const script = `import { writeFileSync } from "node:fs"
    writeFileSync(process.argv[1] + ".json", JSON.stringify(process.argv.splice(2)))
    await import(${JSON.stringify(pathToFileURL(UNKNOWN_AGENT))})`
  writeFileSync(bin, `#!${process.execPath}\n${script}`, { mode: 0o755 })
  expect(await rollcall(["run", name, "Hello.", "--bin", bin])).toMatchObject({ code: 0, stdout: "Hello.\n" })
  expect(JSON.parse(readFileSync(`${bin}.json`, "utf8"))).toEqual(args)
})

const streamOf = (name) => read(`packages/cli/test/unread/${name}-stream-json.jsonl`)

test.each([
  ["qwen", "Qwen Code", [], 0],
  ["qwen", "Qwen Code", [], 1],
  ["qwen", "Qwen Code", ["--provider", "claude"], 0],
  ["gemini", "Gemini CLI", [], 0],
  ["gemini", "Gemini CLI", ["--provider", "gemini"], 1],
])("the stream-json of %s is refused as that of %s, with %j and from line %i", async (name, title, flags, from) => {
  const input = linesOf(streamOf(name)).slice(from).join("\n")
  const { code, stdout, stderr } = await rollcall(["replay", ...flags], { input })
  expect([code, stdout]).toEqual([1, ""])
  expect(stderr).toContain(`This is ${title}'s stream-json`)
  expect(stderr).toContain(`${name} --acp`)
})

test("Claude's adapter, attached to Qwen's stream-json, lists no child and says why", () => {
  const tree = createRollcall()
  const messages = []
  tree.onDiagnostic(({ message }) => void messages.push(message))
  const connection = tree.attach(claude)
  for (const line of linesOf(streamOf("qwen"))) connection.push(line)
  connection.end()
  expect(tree.list()).toEqual([])
  expect(tree.roots()).toMatchObject([{ mayHaveUnseenChildren: true }])
  expect(messages).toEqual([expect.stringContaining("qwen --acp")])
})
