import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { conformance, createRecorder, type ExpectedSubagent } from "@agent-rollcall/testkit"
import { expect, onTestFinished, test } from "vitest"
import { runsOf, seed } from "./support/check.ts"
import { type Frame, recordings } from "./support/recordings.ts"

const folder = new URL("../recordings/opencode/", import.meta.url)
const expected: Record<string, { subagents: Array<ExpectedSubagent> }> = JSON.parse(
  readFileSync(new URL("expected.json", folder), "utf8"),
)

const checks = conformance({
  adapter: opencode,
  seed,
  runs: runsOf(12),
  others: recordings.map(({ frames }) => frames),
  recordings: Object.entries(expected).map(([name, { subagents }]) => ({
    recording: new URL(`${name}.jsonl`, folder),
    subagents,
    owners: ({ properties: { sessionID } }: Frame) =>
      sessionID === undefined ? "connection" : subagents.some(({ id }) => id === sessionID) ? sessionID : "root",
  })),
})
for (const { name, run } of checks) test(name, run)

test.each(Object.keys(expected))("%s with its prose blanked has the same ends", async (name) => {
  const scratch = mkdtempSync(join(tmpdir(), "rollcall-blank-"))
  onTestFinished(() => rmSync(scratch, { recursive: true }))
  const path = join(scratch, "run.jsonl")
  const record = createRecorder(path, { blankProse: true })
  const [live, replayed] = [createRollcall(), createRollcall()]
  const connection = live.attach(opencode, { record })
  for (const line of readFileSync(new URL(`${name}.jsonl`, folder), "utf8").split("\n")) connection.push(line)
  connection.end()
  record.close()
  const blanked = readFileSync(path, "utf8")
  await replay(replayed, blanked, { adapters: [opencode] })
  const ends = ({ list }: typeof live) =>
    list().map(({ id, status, cause, run, usage }) => ({ id, status, cause, run, usage }))
  expect(ends(replayed)).toEqual(ends(live))
  expect(blanked).not.toContain("CHILD:")
})
