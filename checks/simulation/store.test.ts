import { transformSync } from "esbuild"
import { describe, expect, test } from "vitest"
import { isLong, sampleOf } from "../long.ts"
import { tellFailure } from "./failure.ts"
import { simulate } from "./simulate.ts"
import { storeScheduleOf } from "./store/schedule.ts"
import { UNDONE, undone } from "./store/undone.ts"

const SCHEDULES = 30
const ONCE_FAILED = [276, 1652, 4308, 4666, 6861, 7098, 7406, 10571, 12510, 12756, 12771, 12967, 13579, 16472]

/** If any of these never came up, the schedules would prove little. */
const MUST_OCCUR = [
  ...["met a lock", "met a full disk", "slow", "lost", "done, and the reply lost"].map((fate) => `queries: ${fate}`),
  ...["crash", "pause", "takeUp", "forget", "prune", "job", "hire"].map((kind) => `steps: ${kind}`),
  "stop: here",
  "stop: elsewhere",
  "clients: paused",
  "ends: host_restarted",
  "store: flushed child checked",
]

describe("simulated schedules with a store", () => {
  const counts = {}

  test.each(sampleOf([...Array(SCHEDULES).keys(), ...ONCE_FAILED], 8))("keep every promise: seed %i", async (seed) => {
    const schedule = storeScheduleOf(seed)
    const broken = await simulate(schedule, counts)
    if (broken !== null) expect.fail(await tellFailure(schedule, broken))
  })

  test.runIf(isLong)("meet every kind of trouble", () => {
    expect(Object.keys(counts)).toEqual(expect.arrayContaining(MUST_OCCUR))
  })
})

test("a seed gives the same story every time, and leaves the real timers in place", async () => {
  const timers = () => [setTimeout, setImmediate, Date.now, performance.now, Math.random]
  const before = timers()
  const [first, second] = [[], []]
  await simulate(storeScheduleOf(7), {}, first)
  await simulate(storeScheduleOf(7), {}, second)
  expect(first.length).toBeGreaterThan(20)
  expect(second).toEqual(first)
  expect(timers()).toEqual(before)
})

test.each(UNDONE)("can still be undone, and leaves valid code: $name", (fix) => {
  expect(() => transformSync(undone(fix), { loader: "ts" })).not.toThrow()
})
