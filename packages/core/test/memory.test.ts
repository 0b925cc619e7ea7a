import { expect, test } from "vitest"
import { BoundedMemory } from "../src/projection/memory.ts"

test("a new value hides an old generation's, in a save and after a delete too", () => {
  const memory = new BoundedMemory(6, [
    ["a", "old"],
    ["b", "old"],
  ])
  memory.set("a", "new")
  expect(memory.get("a")).toBe("new")
  expect(memory.save()).toEqual([
    ["b", "old"],
    ["a", "new"],
  ])
  memory.delete("a")
  expect(memory.get("a")).toBeUndefined()
})
