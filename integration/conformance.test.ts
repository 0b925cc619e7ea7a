import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { conformance } from "@agent-rollcall/testkit"
import { describe, test } from "vitest"
import { runsOf, seed } from "./support/check.ts"
import { ownersOf } from "./support/owners.ts"
import { older, recordings, untimed } from "./support/recordings.ts"
import { sampleOf } from "../checks/long.ts"

describe.each([codex, claude])("$name", (adapter) => {
  const checks = conformance({
    adapter,
    seed,
    runs: runsOf(12),
    others: recordings.filter((other) => other.adapter !== adapter).map(({ frames }) => frames),
    recordings: [...sampleOf(recordings, 3), ...sampleOf([...untimed, ...older], 10)]
      .filter((recording) => recording.adapter === adapter)
      .map((recording) => ({
        ...recording,
        recording: recording.frames,
        owners: ownersOf(recording.frames),
        mayVary: older.includes(recording) ? ["result", "usage"] : [],
      })),
  })
  for (const { name, run } of checks) test(name, run)
})
