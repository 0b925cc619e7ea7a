import { transformSync } from "esbuild"
import { expect, test } from "vitest"
import { apply } from "./mutation.ts"
import { mutations } from "./mutations.ts"

test.each(mutations)("still applies, and leaves valid code: $name", (mutation) => {
  expect(() => transformSync(apply(mutation), { loader: "ts" })).not.toThrow()
})

test("no two mutations share a name", () => {
  expect(new Set(mutations.map(({ name }) => name)).size).toBe(mutations.length)
})

test("a text that is missing, or that stands twice, is refused", () => {
  const mutation = { name: "Or", file: "any.ts", from: "a && b", to: "a || b" }
  expect(apply(mutation, "if (a &&\n  b) go()")).toBe("if (a || b) go()")
  expect(() => apply(mutation, "a")).toThrow("matches 0 times")
  expect(() => apply(mutation, "a && b; a && b")).toThrow("matches 2 times")
})
