import { expect, test } from "vitest"
import { runCampaign } from "./campaign.ts"
import { FOUND } from "./folders.ts"

// `npm run fuzz` adds the recordings, and many more mutations.
test("every input that once showed a fault, and 30 mutated ones, keep the promises", async () => {
  const { inputs, faults } = await runCampaign({ paths: [FOUND], seed: 1, from: 0, count: 30 })
  expect(faults).toEqual([])
  expect(inputs).toBeGreaterThan(30)
}, 300_000)
