import { test } from "node:test"
import { conformance, type ConformanceRecording } from "agent-rollcall/testkit"
import acme from "./acme.ts"

const nested: ConformanceRecording = {
  recording: new URL("acme.jsonl", import.meta.url),
  subagents: [
    { id: "a1", parentId: null, status: "completed", result: "Found", usage: { inputTokens: 250, outputTokens: 30 } },
    { id: "a2", parentId: "a1", status: "failed", error: "quota" },
  ],
  owners: { root: "1-2, 4, 14", a1: "3, 5-6, 10-12", a2: "7-9", connection: "13" },
}

for (const { name, run } of conformance({ adapter: acme, recordings: [nested] })) test(name, run)
