import { readFileSync } from "node:fs"
import { acp } from "@agent-rollcall/acp-adapter"
import { conformance, type ConformanceRecording, type ExpectedSubagent } from "@agent-rollcall/testkit"
import { test } from "vitest"
import { runsOf, seed } from "./support/check.ts"
import { type Frame, recordings as others } from "./support/recordings.ts"

type Expected = Omit<ExpectedSubagent, "id" | "parentId"> & { readonly parent?: string }

const HALTED: Record<string, Expected> = {
  Nester: { status: "interrupted" },
  Leaf: { status: "interrupted", parent: "Nester" },
}

/** By title, from the scripts in `live/acp/recorded.test.ts`. */
const SCENES: Record<string, Record<string, Expected>> = {
  nested: {
    Nester: { status: "completed", result: "nester is done." },
    Leaf: { status: "completed", result: "A leaf.", parent: "Nester" },
    Failer: { status: "failed", error: "Scripted HTTP 400" },
  },
  "follow-up": { Helper: { status: "completed", run: 2, result: "Second." } },
  stop: HALTED,
  sigkill: HALTED,
}

const isChunk = ({ frame }: Frame): boolean => frame?.params?.update?.sessionUpdate === "agent_message_chunk"

function variantsOf(name: string, scene: Record<string, Expected>): Array<ConformanceRecording<Frame>> {
  const text = readFileSync(new URL(`../recordings/acp/${name}.jsonl`, import.meta.url), "utf8")
  const entries: Array<Frame> = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  const updates = entries.map(({ frame }) => frame?.params?.update)
  const idOf = (title: string): string =>
    updates.find((update) => update?.sessionId && update.title === title).sessionId
  const subagents = Object.entries(scene).map(([title, { parent, ...expected }]) => ({
    run: 1,
    ...expected,
    id: idOf(title),
    parentId: parent === undefined ? null : idOf(parent),
  }))
  const owners = ({ params }: Frame) =>
    params?.sessionId && (subagents.some(({ id }) => id === params.sessionId) ? params.sessionId : "root")
  const whole = { name, subagents, owners, recording: entries }
  const forms = [whole, { ...whole, name: `${name}, the agent's side`, recording: entries.filter(isFromAgent) }]
  if (!entries.some(isChunk)) return forms
  // Every promise is still checked, on the same recording less its chunks.
  const waive = { "repeats-are-silent": "A chunk has no number, so a repeat cannot be told from more text." }
  return [
    ...forms.map((form) => ({ ...form, waive, mayVary: ["result" as const] })),
    {
      name: `${name}, without chunks`,
      owners,
      subagents: subagents.map(({ result, ...rest }) => rest),
      recording: entries.filter((entry) => !isChunk(entry)),
    },
  ]
}

const isFromAgent = ({ rollcall }: Frame): boolean => !["outbound", "root", "signals"].includes(rollcall)

const checks = conformance({
  adapter: acp,
  seed,
  runs: runsOf(12),
  others: others.map(({ frames }) => frames),
  recordings: Object.entries(SCENES).flatMap(([name, scene]) =>
    ["v1", "v2"].flatMap((version) => variantsOf(`${version}-${name}`, scene)),
  ),
})
for (const { name, run } of checks) test(name, run)
