import { expect, test } from "vitest"
import { runCampaign } from "./campaign.ts"
import { FOUND, RECORDINGS } from "./folders.ts"

test("every recording, every input that once showed a fault, and 240 mutated ones keep the promises", async () => {
  const { inputs, faults } = await runCampaign({ paths: [RECORDINGS, FOUND], seed: 1, from: 0, count: 240 })
  expect(faults).toEqual([])
  expect(inputs).toBeGreaterThan(340)
}, 300_000)
