import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { CUT_OFF, HINTS, TRANSITIONS } from "../src/lifecycle/status.ts"

const manual = readFileSync(new URL("../../../docs/lifecycle.md", import.meta.url), "utf8")

test("the manual's diagram is drawn from the reducer's table", () => {
  const arrows = Object.entries(TRANSITIONS).flatMap(([from, moves]) =>
    [...new Set(Object.values(moves))].map((to) => {
      const triggers = Object.keys(moves).filter((trigger) => moves[trigger] === to)
      return `  ${from} --> ${to}: ${triggers.join(", ").replaceAll("_", " ")}`
    }),
  )
  const drawn = /```mermaid\n(.*?)\n```/s.exec(manual)?.[1]
  expect(drawn).toBe(["stateDiagram-v2", "  [*] --> pending", ...arrows].join("\n"))
})

test("the manual lists every cause", () => {
  const missing = Object.keys({ ...HINTS, ...CUT_OFF }).filter((cause) => !manual.includes(`| \`${cause}\``))
  expect(missing).toEqual([])
})
