import { readFileSync } from "node:fs"
import { pi } from "@agent-rollcall/pi-adapter"
import { conformance, type ConformanceRecording } from "@agent-rollcall/testkit"
import { test } from "vitest"
import { sampleOf } from "../checks/long.ts"
import { runsOf, seed } from "./support/check.ts"
import type { Frame } from "./support/recordings.ts"

const fileOf = (name: string) => new URL(`../recordings/pi/${name}`, import.meta.url)
const expected: Record<string, ConformanceRecording> = JSON.parse(readFileSync(fileOf("expected.json"), "utf8"))

/** A child's news comes inside its parent's frames, so no frame is a child's. */
function owners({ type, command }: Frame): string | undefined {
  if (type === "response") return command === "get_state" ? "root" : "connection"
  return /^(message|tool)_/.test(type) ? "root" : undefined
}

const recordings = sampleOf(Object.entries(expected), 2).map(([name, { subagents }]) => ({
  recording: fileOf(`${name}.jsonl`),
  subagents,
  owners,
}))

for (const { name, run } of conformance({ adapter: pi, recordings, seed, runs: runsOf(12) })) test(name, run)
