// The conformance suite does not ask this of every adapter: with per-call figures, a lost frame leaves no trace.

import { checkDeliveries, type Delivered } from "@agent-rollcall/testkit"
import { expect, test } from "vitest"
import { runsOf, seed } from "./support/check.ts"
import { current, older } from "./support/recordings.ts"

const withChildren = [...current, ...older].filter(({ subagents }) => subagents.length > 0)

test.each(withChildren)("usage of $name is exact whenever complete, though frames are lost", (recording) => {
  function check({ events }: Delivered): void {
    for (const { subagent } of events) {
      const truth = recording.subagents.find(({ id }) => id === subagent.id)
      const { inputTokens, outputTokens, complete } = subagent.usage
      // The label is the spend of all runs, so it says nothing exact of an earlier one.
      if (truth && complete && subagent.run >= (truth.run ?? 1))
        expect(truth.usage).toMatchObject({ inputTokens, outputTokens })
    }
  }
  checkDeliveries(recording.adapter, recording.frames, check, { deliveries: ["dropped"], seed, runs: runsOf(7) })
})
