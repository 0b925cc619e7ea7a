import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { acp } from "@agent-rollcall/acp-adapter"
import { copilot } from "@agent-rollcall/copilot-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { parseEntries } from "@agent-rollcall/node/internal"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { createRecorder } from "@agent-rollcall/testkit"
import { afterAll, expect, test } from "vitest"
import { recordings } from "./support/recordings.ts"
import { sampleOf } from "../checks/long.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => rmSync(folder, { recursive: true }))

const PROSE = ["name", "nickname", "role", "prompt", "activity", "result", "error"]
const PANEL_PROSE = ["title", "cwd", "summary", "phase", "outputFile", "description"]

const without = (fields, value) =>
  JSON.parse(JSON.stringify(value, (key, each) => (fields.includes(key) ? undefined : each)))

/** A price that differs with the model's name, so that a name which is lost shows. */
const prices = (model) => ({ input: model.length, output: 20 })

/** The kinds of the items and deltas that it tells of, in their order. */
function listenTo(rollcall) {
  const heard = []
  rollcall.onTranscript(({ item }) => heard.push(item.kind))
  rollcall.onDelta(({ kind }) => heard.push(`${kind} delta`))
  return heard
}

async function roundTrip({ adapter, entries }, options) {
  const [path, clock] = [join(folder, "recording.jsonl"), manualClock(1000)]
  const record = createRecorder(path, { ...options, clock, overwrite: true })
  const [live, again] = [createRollcall({ clock, prices }), createRollcall({ prices })]
  const heard = new Map([live, again].map((rollcall) => [rollcall, listenTo(rollcall)]))
  // Codex's paths of agents begin with /root too.
  const connection = live.attach(adapter, { record, env: { HOME: "/root" } })
  for (const { kind, frame, signals, threadId } of entries) {
    if (kind === "inbound") connection.push(frame)
    if (kind === "outbound") connection.sent(frame)
    if (kind === "signals") connection.signal(signals)
    if (kind === "root") connection.declareRoot(threadId)
  }
  connection.end()
  record.close()
  const text = readFileSync(path, "utf8")
  await replay(again, text, { adapters: [adapter] })
  const recordsOf = (rollcall) => ({
    subagents: rollcall.list(),
    tasks: rollcall.tasks(),
    roots: rollcall.roots(),
    heard: heard.get(rollcall),
  })
  return { text, live: recordsOf(live), replayed: recordsOf(again) }
}

const ofFrames = recordings.map(({ frames, ...rest }) => ({
  ...rest,
  entries: frames.map((frame) => ({ kind: "inbound", frame })),
}))

const ofEntries = [opencode, acp, copilot].flatMap((adapter) => {
  const home = new URL(`../recordings/${adapter.name}/`, import.meta.url)
  return readdirSync(home)
    .filter((file) => file.endsWith(".jsonl"))
    .map((file) => ({
      name: `${adapter.name}/${file}`,
      adapter,
      entries: parseEntries(readFileSync(new URL(file, home))),
    }))
})

test.each([...sampleOf(ofFrames, 3), ...sampleOf(ofEntries, 3)])(
  "$name replays to the same records and kinds of item when masked, and when blanked",
  async (recording) => {
    const masked = await roundTrip(recording, {})
    expect(masked.replayed).toEqual(masked.live)

    const blanked = await roundTrip(recording, { blankProse: true })
    const structureOf = (records) => without([...PROSE, ...PANEL_PROSE], records)
    expect(structureOf(blanked.replayed)).toEqual(structureOf(blanked.live))
    expect(blanked.text).not.toContain("/demo/")
    const prose = Object.values(blanked.live)
      .flat()
      .flatMap((record) => ["prompt", "result", ...PANEL_PROSE].map((field) => record[field]))
      .filter((text) => text?.includes(" "))
    for (const text of prose) expect(blanked.text).not.toContain(JSON.stringify(text).slice(1, -1))
  },
)

test("ACP's dollars and background work, which no recording has, survive blanking", async () => {
  const entries = [
    ["root", "subagent_update", { sessionId: "kid", state: { state: "running" } }],
    ["kid", "usage_update", { used: 1, size: 10, cost: { amount: 0.25, currency: "USD" } }],
    ["kid", "terminal_update", { terminalId: "t", command: "npm start" }],
    ["kid", "state_update", { state: "idle", background: [{ type: "terminal", terminalId: "t" }] }],
    ["kid", "terminal_update", { terminalId: "t", exitStatus: { signal: "SIGTERM" } }],
  ].map(([sessionId, sessionUpdate, fields]) => ({
    kind: "inbound",
    frame: { jsonrpc: "2.0", method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } },
  }))
  const declared = { kind: "root", threadId: "root" }
  const { replayed } = await roundTrip({ adapter: acp, entries: [declared, ...entries] }, { blankProse: true })
  expect(replayed).toMatchObject({
    subagents: [{ costUsd: 0.25 }],
    tasks: [{ kind: "shell", description: "[blanked]", status: "interrupted" }],
  })
})
