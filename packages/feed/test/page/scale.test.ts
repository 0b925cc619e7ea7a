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

it("gives every axis a length, however short or narrow", () => {
  const labelsOf = (length, count) =>
    scaleOf([run(at(0), at(length))], null)
      .ticks(count)
      .map(({ label }) => label)
  expect([labelsOf(76_000, 2), labelsOf(1, 4), labelsOf(0, 4)]).toEqual([["0", "1m16s"], ["0", "1ms"], ["under 1ms"]])
  for (let length = 1; length < 9 * DAY; length = Math.ceil(length * 1.3)) {
    for (const count of [1, 2, 3, 5, 12]) expect(labelsOf(length, count).length).toBeGreaterThan(1)
  }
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
