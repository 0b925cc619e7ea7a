import { expect, test } from "vitest"
import { State } from "../src/projection/state.ts"
import { rollcallOver } from "../src/rollcall.ts"
import { ignore, stoppable } from "./fake-provider.ts"
import { register, root, run } from "./harness.ts"

/** How often the end of a chain's connection looks at the first child. */
function visitsOfTop(length) {
  const state = new State({})
  const rollcall = rollcallOver(state, {})
  const connection = rollcall.attach(stoppable({ send: ignore }), { request: ignore })
  connection.push(root("0"))
  for (let n = 1; n <= length; n++) connection.push([register(`${n}`, `${n - 1}`, { takesInput: true }), run(`${n}`)])
  const top = state.tree.children.get("1")
  const { shown } = top
  let visits = 0
  Object.defineProperty(top, "shown", { get: () => (visits++, shown) })
  connection.end()
  expect(rollcall.get(`${length}`).can).toEqual({ stop: false, send: false })
  return visits
}

test("the end of a connection does not climb a chain for each of its children", () => {
  expect(visitsOfTop(200)).toBeLessThan(visitsOfTop(2) + 20)
})
