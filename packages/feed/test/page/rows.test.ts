import { createRollcall, manualClock } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { matcherOf } from "../../src/page/filter.ts"
import { outlineOf } from "../../src/page/outline.ts"
import { rootDateOf, rootTagsOf, rootTitleOf } from "../../src/page/standing.ts"
import { tree } from "../feed-harness.ts"

const START = new Date(2026, 11, 22, 10)

/** Each root has the children `lexer` and `parser`. */
function outline(roots) {
  const { rollcall, spawn, push } = tree(createRollcall({ clock: manualClock(START.getTime()) }))
  for (const [id, facts] of Object.entries(roots)) {
    for (const name of ["lexer", "parser"]) spawn(`${id}-${name}`, id, { name, prompt: "Fix bug 22." })
    push({ type: "describe", id, ...facts })
  }
  const entries = outlineOf({ subagents: rollcall.list(), roots: rollcall.roots(), tasks: [], trips: [], hostless: [] })
  return { entries, roots: entries.filter(({ parent }) => !parent).map(({ root }) => root) }
}

it("finds each word in a child or in its root, whose date may be written as the page shows it anywhere", () => {
  const { entries, roots } = outline({ x: { cwd: "/shop", prompt: "Mend the lexer." }, y: { cwd: "/bank" } })
  const found = (text) =>
    entries
      .filter(matcherOf({ text, statuses: new Set() }, () => [], null))
      .flatMap(({ subagent }) => subagent?.id ?? [])
  expect(found("bank parser")).toEqual(["y-parser"])
  expect(found("mend parser")).toEqual(["x-parser"])
  expect(found("shop lexer")).toEqual(["x-lexer"])
  expect(found("shop")).toEqual(["x-lexer", "x-parser"])
  expect(found("shop bank")).toEqual([])
  expect(found("bug 12")).toEqual([])
  for (const date of [rootDateOf(roots[0]), START.toLocaleString(), START.toLocaleDateString(), "2026-12-22"]) {
    expect(found(`${date} parser`)).toEqual(["x-parser", "y-parser"])
  }
})

it("tells roots apart whose titles are alike or blanked", () => {
  const { roots } = outline({
    a: { prompt: "Review.", cwd: "/srv/shop" },
    b: { prompt: "Review.", cwd: "/srv/bank" },
    c: { prompt: "Test.", cwd: "/srv/shop" },
    d: { prompt: "Test.", cwd: "/srv/shop" },
    e: { prompt: "[blanked]" },
  })
  expect([...rootTagsOf(roots).values()]).toEqual(["shop", "bank", "c", "d"])
  expect(rootTitleOf(roots[4])).toBe("e")
})
