import * as FastCheck from "effect/FastCheck"
import { expect, test } from "vitest"
import { mayHold, succeeding } from "../src/lifecycle/sieve.ts"
import { appendBounded } from "../src/limits.ts"

const same = (id) => id

test("a sieve never denies an id of its list or of an earlier one, and denies most others", () => {
  const property = FastCheck.property(FastCheck.constantFrom(40, 256, 300), FastCheck.nat(), (limit, start) => {
    const lists = [[]]
    for (let n = start; n < start + 600; n++) {
      const list = lists.at(-1)
      expect(mayHold(list, `id${n}`, same)).toBe(list.length < 32 || list.length > 256)
      lists.push(succeeding(list, appendBounded(list, `id${n}`, limit), `id${n}`))
    }
    for (const list of [lists[600], lists[300], lists[35]])
      expect(list.filter((id) => !mayHold(list, id, same))).toEqual([])
  })
  FastCheck.assert(property, { seed: 16, numRuns: 12 })
})

test("a list that has an entry with no id may hold any", () => {
  expect(mayHold([null, ...Array(40).fill("a")], "b", same)).toBe(true)
})
