import { expect, test } from "vitest"
import { checkDeliveries, conformance, type Delivery, orderFaults, play } from "../src/index.ts"
import { family, plain } from "./plain-wire.ts"

const RECORDED = [1, 2, 3, 4, 5, 6, 7]

function ordersUnder(delivery: Delivery, seed = 1): Array<Array<number>> {
  const orders: Array<Array<number>> = []
  const options = { deliveries: [delivery], seed, runs: 60 }
  checkDeliveries(plain, family, ({ steps }) => void orders.push(steps.map(({ line }) => line)), options)
  expect(new Set(orders.map(String)).size).toBeGreaterThan(6)
  return orders
}

const only = (lines: Array<number>, order: Array<number>) => order.filter((line) => lines.includes(line))

test("late moves only registrations", () => {
  for (const order of ordersUnder("late")) {
    expect(order.toSorted()).toEqual(RECORDED)
    expect(only([1, 3, 5, 6, 7], order)).toEqual([1, 3, 5, 6, 7])
  }
})

test("repeated keeps each first copy in place, and repeats a frame with no key only at once", () => {
  for (const order of ordersUnder("repeated")) {
    expect([...new Set(order)]).toEqual(RECORDED)
    expect(order.lastIndexOf(6)).toBeLessThan(order.indexOf(7))
  }
})

test("interleaved keeps each thread's own order", () => {
  for (const order of ordersUnder("interleaved")) {
    for (const thread of [
      [1, 2],
      [3, 4, 7],
      [5, 6],
    ])
      expect(only(thread, order)).toEqual(thread)
  }
})

test("cut gives a beginning", () => {
  for (const order of ordersUnder("cut")) expect(order).toEqual(RECORDED.slice(0, order.length))
})

test("no frame crosses an exit", () => {
  const twoProcesses = [...family, { type: "runtime_exit" }, ...family]
  const check = ({ steps }) =>
    expect(
      steps
        .slice(0, 7)
        .map(({ line }) => line)
        .toSorted(),
    ).toEqual(RECORDED)
  checkDeliveries(plain, twoProcesses, check, { deliveries: ["late", "interleaved", "shuffled"] })
})

test("the seed decides the deliveries", () => {
  expect(ordersUnder("shuffled", 7)).toEqual(ordersUnder("shuffled", 7))
  expect(ordersUnder("shuffled", 7)).not.toEqual(ordersUnder("shuffled", 8))
})

test("a failure prints its seed and a shrunk transcript", () => {
  function countsEnds({ steps }) {
    if (steps.filter(({ frame }) => frame.signal.type === "report").length > 1) throw new Error("Two ends.")
  }
  expect(() => checkDeliveries(plain, family, countsEnds, { seed: 5, runs: 25, dropFrames: true }))
    .toThrowErrorMatchingInlineSnapshot(`
    [DeliveryFailed: Two ends.

    Seed 5, run 1 of 25 (late, repeated), shrunk to:

        7 < {"signal":{"type":"report","id":"a","run":{"key":"1","sorts":true},"status":"failed","error":"\\u001b[2J\\u009b\\u202eboom\\nline"}}
        7 again < {"signal":{"type":"report","id":"a","run":{"key":"1","sorts":true},"status":"failed","error":"\\u001b[2J\\u009b\\u202eboom\\nline"}}
          the connection ends

    (no subagents)]
  `)
})

test("orderFaults names each kind of break", () => {
  const { events } = play(plain, family)
  expect(orderFaults(events)).toEqual([])
  expect(orderFaults(events.slice(0, 1))).toEqual(['"a" never ends.'])
  expect(orderFaults([...events, events.at(-1)!]).join()).toMatch(/does not rise.*out of turn.*changes nothing/)
  expect(orderFaults(events.filter(({ subagent }) => subagent.id === "b")).join()).toContain("before its parent")
})

test("refuses what would check nothing", () => {
  expect(() => checkDeliveries(plain, family, async () => {})).toThrow("synchronous")
  expect(() => checkDeliveries(plain, family, () => {}, { runs: 0 })).toThrow("at least 1")
  expect(() => checkDeliveries(plain, family, () => {}, { deliveries: ["lost"] })).toThrow("no delivery named lost")
  expect(() => conformance({ adapter: plain, recordings: [] })).toThrow("at least one recording")
  const suite = (entry) => () =>
    conformance({ adapter: plain, recordings: [{ recording: family, subagents: [], owners: {}, ...entry }] })
  expect(suite({ owners: undefined })).toThrow("needs its subagents and its owners")
  expect(suite({ owners: { a: "3-8" } })).toThrow("no range in lines 1-7")
  expect(suite({ owners: { a: "3-4", b: "4" } })).toThrow("Line 4 is given two owners.")
  expect(suite({ waive: { typo: "why" } })).toThrow("no such promise")
})
