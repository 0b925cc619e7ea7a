import { expect, test } from "vitest"
import { IdMap } from "../src/id-map.ts"

test("its last answer does not outlast a change", () => {
  const map = new IdMap()
  expect(map.get("a")).toBeUndefined()
  map.set("a", 1).set("b", 2)
  expect([map.get("a"), map.get("b"), map.get("b")]).toEqual([1, 2, 2])
  map.delete("b")
  expect([map.get("b"), map.get("a")]).toEqual([undefined, 1])
  map.clear()
  expect(map.get("a")).toBeUndefined()
})
