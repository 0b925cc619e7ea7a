import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { conformance, createRecorder, type ExpectedSubagent } from "@agent-rollcall/testkit"
import { expect, onTestFinished, test } from "vitest"
import { sampleOf } from "../checks/long.ts"
import { runsOf, seed } from "./support/check.ts"
import { type Frame, recordings } from "./support/recordings.ts"

const folder = new URL("../recordings/opencode/", import.meta.url)
const expected: Record<string, { subagents: Array<ExpectedSubagent> }> = JSON.parse(
  readFileSync(new URL("expected.json", folder), "utf8"),
)

/** The end of a shell names only the shell, so its start says whose it is. */
function sessionOf({ type, properties, data }: Frame, path: URL): string | undefined {
  if (!type.startsWith("shell.")) return (properties ?? data.form ?? data).sessionID
  const frames: Array<Frame> = readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  return frames.find((frame) => frame.data.info?.id === (data.info ?? data).id).data.info.metadata.sessionID
}

const checks = conformance({
  adapter: opencode,
  seed,
  runs: runsOf(12),
  others: recordings.map(({ frames }) => frames),
  recordings: sampleOf(Object.entries(expected), 3).map(([name, outcome]) => {
    const recording = new URL(`${name}.jsonl`, folder)
    function owners(frame: Frame) {
      const id = sessionOf(frame, recording)
      return id === undefined ? "connection" : outcome.subagents.some((child) => child.id === id) ? id : "root"
    }
    return { recording, ...outcome, owners }
  }),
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
  expect(blanked).not.toMatch(/CHILD:|Survey|script:/)
})
