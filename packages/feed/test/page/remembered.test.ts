import { expect, it } from "vitest"
import { Remembered } from "../../src/page/remembered.ts"

it.each([
  ["its count", ["a", "b", "c", "a", "d"], "acd"],
  ["its length", ["a", "b", "c".repeat(15)], "bc"],
  ["nothing, for a value that could never fit", ["a", "b", "c".repeat(30)], "ab"],
])("lets the oldest go for %s", (_, values, kept) => {
  const remembered = new Remembered(3, 20)
  for (const value of values) remembered.set(value[0], value)
  expect([..."abcd"].filter((key) => remembered.get(key)).join("")).toBe(kept)
})
