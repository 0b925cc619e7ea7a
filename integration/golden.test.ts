// What every recording gives, byte for byte. After a change that is meant, run it with `-u` and read the diff.

import { readdirSync } from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, test } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { builtIn as adapters } from "./support/adapters.ts"

const RECORDINGS = join(ROOT, "recordings")
const inside = (folder) => readdirSync(join(RECORDINGS, folder)).map((name) => `${folder}/${name}`)

// `sent/` holds only what the client said.
const streams = readdirSync(RECORDINGS)
  .filter((folder) => !["README.md", "saved", "sent"].includes(folder))
  .flatMap(inside)
  .filter((path) => path.endsWith(".jsonl"))
const homes = ["saved/claude", "saved/codex", "saved/copilot", "saved/gemini", "saved/qwen"]
  .flatMap(inside)
  .filter((path) => !path.includes("."))

/** A line for each thing that a listener hears. A record is given as its changes, so that a diff stays short. */
async function heardIn(path) {
  const rollcall = createRollcall({ clock: manualClock() })
  const lines = []
  const latest = new Map()
  rollcall.subscribe(({ subagent, ...event }) => {
    const before = latest.get(subagent.id) ?? {}
    latest.set(subagent.id, subagent)
    const changed = Object.entries(subagent).filter(([key, value]) => !isDeepStrictEqual(before[key], value))
    const dropped = Object.keys(before).filter((key) => !(key in subagent))
    lines.push({ ...event, id: subagent.id, ...Object.fromEntries(changed), ...(dropped.length > 0 && { dropped }) })
  })
  rollcall.onItem((item) => lines.push({ item }))
  rollcall.onTurn((turn) => lines.push({ turn }))
  rollcall.onDiagnostic((diagnostic) => lines.push({ diagnostic }))
  const { problems } = await replayPath(rollcall, join(RECORDINGS, path), { adapters })
  expect(problems).toEqual([])
  expect(lines).not.toEqual([])
  return lines.map((line) => `${JSON.stringify(line).replaceAll(RECORDINGS, "recordings")}\n`).join("")
}

test.each([...streams, ...homes])("%s", async (path) => {
  await expect(await heardIn(path)).toMatchFileSnapshot(`golden/${path.replace(".jsonl", "")}.jsonl`)
})
