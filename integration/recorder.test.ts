import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { createRecorder } from "@agent-rollcall/testkit"
import { afterAll, expect, test } from "vitest"
import { recordings } from "./support/recordings.ts"
import { sampleOf } from "../checks/long.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => rmSync(folder, { recursive: true }))

const withoutProse = ({ name, nickname, role, prompt, activity, result, error, ...structure }) => structure

async function roundTrip({ adapter, frames }, options) {
  const [path, clock] = [join(folder, "recording.jsonl"), manualClock(1000)]
  const record = createRecorder(path, { ...options, clock, overwrite: true })
  const [live, again] = [createRollcall({ clock }), createRollcall()]
  // Codex's paths of agents begin with /root too.
  const connection = live.attach(adapter, { record, env: { HOME: "/root" } })
  for (const frame of frames) connection.push(frame)
  connection.end()
  record.close()
  const text = readFileSync(path, "utf8")
  await replay(again, text, { adapters: [adapter] })
  return { text, live: live.list(), replayed: again.list() }
}

test.each(sampleOf(recordings, 3))("$name replays the same when masked, and when blanked", async (recording) => {
  const masked = await roundTrip(recording, {})
  expect(masked.replayed).toEqual(masked.live)

  const blanked = await roundTrip(recording, { blankProse: true })
  expect(blanked.replayed.map(withoutProse)).toEqual(blanked.live.map(withoutProse))
  expect(blanked.text).not.toContain("/demo/")
  const prose = blanked.live.flatMap(({ prompt, result }) => [prompt, result]).filter((text) => text?.includes(" "))
  for (const text of prose) expect(blanked.text).not.toContain(JSON.stringify(text).slice(1, -1))
})
