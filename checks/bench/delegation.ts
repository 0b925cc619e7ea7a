import assert from "node:assert/strict"
import type * as Core from "@agent-rollcall/core"
import type * as Delegation from "@agent-rollcall/delegation"
import { built, judge, median } from "./support/measure.ts"

const SIZES = { small: 10_000, large: 40_000 }
const ROUNDS = 5
/** For the time of one child. Were it quadratic, this would be 4. */
const GOAL = 2

/** The milliseconds from the first spawn to the last end of a chain in which each child depends on the one before. */
async function chain(length: number, headFails: boolean): Promise<number> {
  const { createRollcall }: typeof Core = await built("core")
  const { createDelegation }: typeof Delegation = await built("delegation")
  const delegation = createDelegation(createRollcall(), { maxFanOut: length })
  let ran = 0
  const work = async () => {
    ran++
    if (headFails) throw new Error("The head fails.")
  }
  const start = performance.now()
  let last = delegation.spawn({ parentId: "root", name: "head", work })
  for (let n = 1; n < length; n++)
    last = delegation.spawn({ parentId: "root", name: "link", work, dependsOn: [last.id] })
  const { subagent } = await last.ended
  const ms = performance.now() - start
  await delegation.close()
  assert.deepEqual([subagent.status, ran], headFails ? ["cancelled", 1] : ["completed", length])
  return ms
}

export async function delegationBenchmark(): Promise<boolean> {
  let met = true
  for (const headFails of [false, true]) {
    const small: Array<number> = []
    const large: Array<number> = []
    for (let round = 0; round < ROUNDS; round++) {
      small.push(await chain(SIZES.small, headFails))
      large.push(await chain(SIZES.large, headFails))
    }
    const figure = (size: number, times: Array<number>) =>
      `${size.toLocaleString("en")} in ${Math.round(median(times))} ms`
    const figures = `a chain that ${headFails ? "is cancelled" : "completes"}, ${figure(SIZES.small, small)}, ${figure(SIZES.large, large)}; time per child`
    met = judge(figures, median(large) / SIZES.large / (median(small) / SIZES.small), GOAL) && met
  }
  return met
}
