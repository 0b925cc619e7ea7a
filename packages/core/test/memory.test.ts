import { expect, test } from "vitest"
import { BoundedMemory } from "../src/limits.ts"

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

test("a deleted key is gone until it is set again, and takes no room from the others", () => {
  const memory = new BoundedMemory(6)
  memory.set("kept", "1")
  for (let count = 0; count < 3000; count++) {
    for (const key of ["again", `once-${count}`]) {
      memory.set(key, String(count))
      expect(memory.get(key)).toBe(String(count))
      memory.delete(key)
      expect(memory.get(key)).toBeUndefined()
    }
  }
  expect(memory.save()).toEqual([["kept", "1"]])
  memory.set("b", "2")
  memory.set("c", "3")
  expect([memory.get("again"), memory.get("once-2999"), memory.get("kept")]).toEqual([undefined, undefined, "1"])
})
