import { readdirSync } from "node:fs"
import { join } from "node:path"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { ROOT } from "../../scripts/checkout.ts"
import { builtIn as adapters } from "../support/adapters.ts"

/** All that listeners hear in the recordings that have a golden file, by the name of its Schema. */
export async function heardInRecordings() {
  const heard = {
    SubagentEvent: [],
    ItemEvent: [],
    Turn: [],
    View: [],
    Diagnostic: [],
    RootRecord: [],
    TranscriptEvent: [],
    TranscriptPage: [],
    GuardTrip: [],
  }
  const goldens = readdirSync(join(ROOT, "integration/golden"), { recursive: true }).filter((path) =>
    path.endsWith(".jsonl"),
  )
  for (const golden of goldens) {
    const rollcall = createRollcall({
      clock: manualClock(),
      transcripts: true,
      prices: () => ({ input: 1, output: 5 }),
      guard: { tokensPerChild: 0, usdPerRoot: 0 },
    })
    rollcall.subscribe((event) => heard.SubagentEvent.push(event))
    rollcall.onItem((item) => heard.ItemEvent.push(item))
    rollcall.onTurn((turn) => heard.Turn.push(turn))
    rollcall.onRoot((root) => heard.RootRecord.push(root))
    rollcall.onTranscript((event) => heard.TranscriptEvent.push(event))
    rollcall.onGuard((trip) => heard.GuardTrip.push(trip))
    rollcall.onDiagnostic((diagnostic) => heard.Diagnostic.push(diagnostic))
    const path = golden.startsWith("saved") ? golden.replace(".jsonl", "") : golden
    await replayPath(rollcall, join(ROOT, "recordings", path), { adapters })
    rollcall.subscribe(() => {}, { onView: (view) => heard.View.push(view) })
    for (const { id } of rollcall.list()) heard.TranscriptPage.push(await rollcall.transcript(id, { limit: 2 }))
  }
  return heard
}
