import { expect, test } from "vitest"
import { isOptional, isOptionalField } from "../../src/fake/compare.ts"

test("a recording may lack the listing of archived children, but not the app's own listing", () => {
  const lists = [{ ancestorThreadId: "root", archived: true }, { ancestorThreadId: "root" }, { archived: true }]
  expect(lists.map((params) => isOptional({ method: "thread/list", params }))).toEqual([true, false, false])
})

test("it may lack the capability that Rollcall adds, but none of the app's own", () => {
  const path = "params.clientCapabilities._meta"
  const metas = [
    { subagents: true, "opencode/child-session-updates": true },
    { subagents: true, other: 1 },
  ]
  expect(metas.map((sent) => isOptionalField({ path, field: "_meta", recorded: undefined, sent }))).toEqual([
    true,
    false,
  ])
})
