import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { copilot } from "@agent-rollcall/copilot-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { conformance, type ConformanceRecording, createRecorder, play } from "@agent-rollcall/testkit"
import { expect, onTestFinished, test } from "vitest"
import { runsOf, seed } from "./support/check.ts"
import type { Frame } from "./support/recordings.ts"

const folder = new URL("../recordings/copilot/", import.meta.url)
const expected: Record<string, Pick<ConformanceRecording, "subagents" | "tasks">> = JSON.parse(
  readFileSync(new URL("expected.json", folder), "utf8"),
)

/** Until `-p` shows a prompt, nothing tells of a root. */
function ownerOf({ method, params, ...bare }: Frame): string | undefined {
  if (method === "session.event") return params.event.agentId ?? "root"
  if (method !== "host.event") return bare.type ? bare.agentId : "connection"
  const task = JSON.parse(params.payload.taskJson)
  return task === null ? "connection" : task.type === "agent" ? task.id : "root"
}

const checks = conformance({
  adapter: copilot,
  seed,
  runs: runsOf(6),
  recordings: Object.entries(expected).map(([name, truth]) => ({
    recording: new URL(`${name}.jsonl`, folder),
    ...truth,
    owners: ownerOf,
  })),
})
for (const { name, run } of checks) test(name, run)

test.each(["cancel-nested", "child-own-shell"])("%s with its prose blanked has the same ends", async (name) => {
  const scratch = mkdtempSync(join(tmpdir(), "rollcall-blank-"))
  onTestFinished(() => rmSync(scratch, { recursive: true }))
  const path = join(scratch, "run.jsonl")
  const record = createRecorder(path, { blankProse: true })
  const live = createRollcall()
  const connection = live.attach(copilot, { record })
  for (const line of readFileSync(new URL(`${name}.jsonl`, folder), "utf8").split("\n")) connection.push(line)
  connection.end()
  record.close()
  const ends = (records: ReadonlyArray<Frame>) =>
    records.map(({ id, status, cause, usage }) => [id, status, cause, usage])
  const { subagents, tasks } = play(copilot, path)
  expect(ends([...subagents, ...tasks])).toEqual(ends([...live.list(), ...live.tasks()]))
  expect(readFileSync(path, "utf8")).not.toMatch(/survey the|sleep 3/)
})
