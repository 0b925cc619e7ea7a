// A provider's next version may rename anything. Children may then go unread, but never in silence.

import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { readdirSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { sampleOf } from "../checks/long.ts"
import { builtIn as adapters } from "./support/adapters.ts"

const read = (path) => readFileSync(`recordings/${path}`, "utf8")

/** The root's file of a saved session, which comes first by name. */
function rootFileOf(folder) {
  const files = readdirSync(`recordings/${folder}`, { recursive: true }).filter((path) => path.endsWith(".jsonl"))
  return `${folder}/${files.filter((path) => !path.includes("subagents")).toSorted()[0]}`
}

async function outcomeOf(text, options) {
  const rollcall = createRollcall()
  const codes = []
  rollcall.onDiagnostic(({ code }) => void codes.push(code))
  await replay(rollcall, text, { adapters, ...options }).catch((error) => codes.push(error.name))
  return { listed: rollcall.list().length, codes: codes.filter((code) => code !== "missing_file") }
}

/** Every field's name, and every value that reads as a kind. `method` is JSON-RPC's word, and not the provider's. */
const wordsIn = (text) => new Set(text.match(/(?<=")(?!method")[a-zA-Z][a-zA-Z_./]{1,40}(?=\\?")/g))
const renamed = (text, word) => text.replaceAll(`"${word}"`, `"${word}2"`).replaceAll(`"${word}\\"`, `"${word}2\\"`)

const INPUTS = [
  "demo/codex-nested.jsonl",
  "demo/codex-end-before-registration.jsonl",
  "demo/claude-parallel.jsonl",
  "opencode/child-completes.jsonl",
  "acp/v1-nested.jsonl",
  "acp/v2-nested.jsonl",
  "saved/codex/exec-v1.jsonl",
  "saved/codex/exec-v2.jsonl",
  "saved/claude/print.json",
  rootFileOf("saved/codex/v1-forked"),
  rootFileOf("saved/codex/v2-nested"),
  rootFileOf("saved/claude/nested"),
]

test.each(sampleOf(INPUTS, 2))("no renamed word makes the children of %s vanish in silence", async (path) => {
  const text = read(path)
  const sound = await outcomeOf(text)
  expect(sound.listed).toBeGreaterThan(0)
  expect(sound.codes).toEqual([])
  const silent = []
  for (const word of wordsIn(text)) {
    const { listed, codes } = await outcomeOf(renamed(text, word))
    if (listed === 0 && codes.length === 0) silent.push(word)
  }
  expect(silent).toEqual([])
})

test.each([false, true])("a spawn that no reader knows is told of, with keepOpen: %s", async (keepOpen) => {
  const changed = renamed(read(rootFileOf("saved/codex/v2-nested")), "SubAgentActivity")
  const { listed, codes } = await outcomeOf(changed, { keepOpen })
  expect({ listed, codes: [...new Set(codes)] }).toEqual({ listed: 0, codes: ["unlisted_child"] })
})

test.each([
  ["collab spawn failed: agent thread limit reached", []],
  ['{"handle":"/root/counter"}', ["unlisted_child"]],
  ["Started /root/counter.", ["unlisted_child"]],
])("a saved spawn_agent that answers %j", async (output, codes) => {
  const row = (type, payload) => JSON.stringify({ timestamp: "2026-01-01T00:00:00.000Z", type, payload })
  const text = [
    row("session_meta", { id: "root", cwd: "/", source: "cli", history_mode: "paginated" }),
    row("response_item", { type: "function_call", name: "spawn_agent", arguments: "{}", call_id: "c1" }),
    row("response_item", { type: "function_call_output", call_id: "c1", output }),
  ].join("\n")
  expect(await outcomeOf(text)).toEqual({ listed: 0, codes })
})
