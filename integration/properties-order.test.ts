import { createRollcall, type Subagent } from "@agent-rollcall/core"
import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { check } from "./support/check.ts"
import {
  cut,
  disordered,
  dropped,
  inOrder,
  registrationsMoved,
  repeatedAtOnce,
  repeatedLater,
  shuffled,
} from "./support/deliveries.ts"
import { makeLog, orderFaults, play } from "./support/play.ts"
import { current, older, recordings } from "./support/recordings.ts"

const standing = ({ status, run, parentId }: Subagent) => ({ status, run, parentId })

function outcome(subagent: Subagent) {
  const { incompleteReason, ...usage } = subagent.usage
  return { ...standing(subagent), result: subagent.result, usage }
}

describe.each([
  { versions: "current versions", group: current, view: outcome },
  { versions: "no run ids", group: older, view: standing },
])("what order cannot change, with $versions", ({ group, view }) => {
  describe.each(Object.entries({ registrationsMoved, repeatedAtOnce, repeatedLater, disordered }))(
    "%s",
    (_, deliver) => {
      test.each(group)("$name", ({ adapter, frames }) => {
        const endOf = (given: typeof frames) =>
          Object.fromEntries(play(adapter, given).subagents.map((subagent) => [subagent.id, view(subagent)]))
        const expected = endOf(frames)
        check(5, deliver(frames), (order) => void expect(endOf(inOrder(frames, order))).toEqual(expected))
      })
    },
  )
})

describe("started and ended alternate, and parents come first", () => {
  test.each([...current, ...older])("$name, in any order and cut anywhere", ({ adapter, frames }) => {
    check(10, fc.oneof(cut(disordered(frames)), dropped(frames), shuffled(frames)), (order) => {
      expect(orderFaults(play(adapter, inOrder(frames, order)).events)).toEqual([])
    })
  })

  test("with several connections interleaved, each of which ends as it would alone", () => {
    const names = recordings.map(({ name }) => name).filter((name) => !name.endsWith(".observer"))
    const turns = fc.infiniteStream(fc.noBias(fc.nat()))
    check(60, fc.tuple(fc.shuffledSubarray(names, { minLength: 2, maxLength: 4 }), turns), ([picked, whose]) => {
      const chosen = recordings.filter(({ name }) => picked.includes(name))
      const { log, listen } = makeLog()
      const rollcall = listen(createRollcall())
      const feeds = chosen.map(({ adapter, frames }) => ({
        connection: rollcall.attach(adapter, { time: "wire" }),
        rest: [...frames],
      }))
      while (feeds.length > 0) {
        const index = whose.next().value % feeds.length
        const { connection, rest } = feeds[index]!
        connection.push(rest.shift())
        if (rest.length > 0) continue
        connection.end()
        feeds.splice(index, 1)
      }
      expect(orderFaults(log.events)).toEqual([])
      const alone = chosen.flatMap(({ adapter, frames }) => play(adapter, frames).subagents)
      expect(new Set(rollcall.list())).toEqual(new Set(alone))
    })
  })
})
