import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { check } from "./support/check.ts"
import { cut, disordered, dropped, inOrder } from "./support/deliveries.ts"
import { play } from "./support/play.ts"
import { current, older } from "./support/recordings.ts"

describe("usage is never overstated, and is exact whenever complete", () => {
  const withChildren = [...current, ...older].filter(({ subagents }) => subagents.length > 0)

  test.each(withChildren)("$name", ({ adapter, frames, subagents }) => {
    check(20, fc.oneof(disordered(frames), cut(disordered(frames)), dropped(frames)), (order) => {
      for (const { subagent } of play(adapter, inOrder(frames, order)).events) {
        const truth = subagents.find(({ id }) => id === subagent.id)
        if (truth === undefined) continue
        const { inputTokens, outputTokens, complete } = subagent.usage
        expect(inputTokens).toBeLessThanOrEqual(truth.usage.inputTokens)
        expect(outputTokens).toBeLessThanOrEqual(truth.usage.outputTokens)
        // The label is the spend of all runs, so it says nothing exact of an earlier one.
        if (complete && subagent.run >= (truth.run ?? 1))
          expect(truth.usage).toMatchObject({ inputTokens, outputTokens })
      }
    })
  })
})
