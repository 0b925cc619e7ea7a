import { expect, test } from "vitest"
import { BoundedMemory, jsonEntries, textEntries } from "../src/memory.ts"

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

test("entries of a prefix are saved under whole keys, and are found again in a restored memory", () => {
  const counts = jsonEntries("n:")
  const memory = new BoundedMemory(100, [
    ["n:gone", "1"],
    ["n:kept", "2"],
    ["other", "3"],
  ])
  counts.set(memory, "new", { n: 4 })
  counts.delete(memory, "gone")
  expect(Object.fromEntries(memory.save())).toEqual({ "n:kept": "2", "n:new": '{"n":4}', other: "3" })
  const copy = new BoundedMemory(100, memory.save())
  expect(["gone", "kept", "new"].map((id) => counts.get(copy, id))).toEqual([undefined, 2, { n: 4 }])
  memory.clear()
  expect([counts.get(memory, "new"), memory.save()]).toEqual([undefined, []])
})

test("entries of all prefixes share one bound, and one that is read stays", () => {
  const kinds = [textEntries("a:"), textEntries("b:")]
  const memory = new BoundedMemory(10)
  kinds[0].set(memory, "read", "yes")
  kinds[0].set(memory, "unread", "yes")
  for (let n = 0; n < 100; n++) {
    kinds[1].set(memory, `${n}`, "yes")
    memory.set(`plain-${n}`, "yes")
    expect(kinds[0].has(memory, "read")).toBe(true)
    expect(memory.save().length).toBeLessThanOrEqual(10)
  }
  expect(kinds[0].has(memory, "unread")).toBe(false)
})

test("entries work the same in a plain Map", () => {
  const [counts, map] = [jsonEntries("n:"), new Map()]
  counts.set(map, "a", [1])
  expect([[...map], counts.get(map, "a")]).toEqual([[["n:a", "[1]"]], [1]])
  counts.delete(map, "a")
  expect(map.size).toBe(0)
})
