import { expect, it } from "vitest"
import { scaleOf } from "../../src/page/scale.ts"

const START = 1_700_000_000_000
const DAY = 86_400_000
const at = (offset) => ({ seq: 0, at: START + offset })
const run = (from, to) => ({ from, to, waits: [] })

it("places runs in proportion, under round ticks", () => {
  const scale = scaleOf([run(at(0), at(4000)), run(at(1000), at(2000))], null)
  expect([0, 1000, 4000].map((offset) => scale.place(at(offset)))).toEqual([0, 0.25, 1])
  expect(scale.ticks(4).map(({ label }) => label)).toEqual(["0", "+1.0s", "+2.0s", "+3.0s"])
})

it("cuts out the idle days between two short runs", () => {
  const scale = scaleOf([run(at(0), at(1000)), run(at(3 * DAY), at(3 * DAY + 1000))], null)
  expect(scale.place(at(1000))).toBeGreaterThan(0.45)
  expect(scale.cuts).toEqual([{ from: scale.place(at(1000)), to: scale.place(at(3 * DAY)) }])
  expect(scale.ticks(4).map(({ label }) => label)).toContain("72h00m")
})

it("grows an open run to the present, and never backwards under a slow clock", () => {
  const open = run(at(0), null)
  expect(scaleOf([open], START + 5000).duration(open)).toBe(5000)
  expect(scaleOf([open, run(at(0), at(300))], START - 5000).duration(open)).toBe(300)
})

it("falls back to the order of events", () => {
  const [first, second] = [run({ seq: 1, at: 0 }, { seq: 3, at: 0 }), run({ seq: 4, at: 0 }, null)]
  const scale = scaleOf([first, second], START)
  expect([first.from, first.to, second.from, second.to].map(scale.place)).toEqual([0, 0.5, 0.75, 1])
  expect([scale.isTimed, scale.duration(first), scale.ticks(4)]).toEqual([false, null, []])
})
