import { expect, it } from "vitest"
import { fragmentOf, viewOf } from "../../src/page/view.ts"

it("brings any id and search through a URL unchanged", () => {
  for (const text of ["a b&root=c#d", "100% +é?", "child child", "__proto__"]) {
    const view = {
      selectedKey: `root ${text}`,
      filter: { text, statuses: new Set(["failed", "gone"]) },
      sort: { column: "name", isDescending: true },
      isRanking: true,
    }
    expect(viewOf(new URL(`#${fragmentOf(view)}`, "file:///page.html").hash)).toEqual(view)
  }
})

it("leaves out of a fragment what it does not know", () => {
  expect(fragmentOf(viewOf("#sort=constructor&status=toString&view=%E0%A4&token=secret"))).toBe("")
  expect(viewOf("#sort=cost&order=sideways").sort).toEqual({ column: "cost", isDescending: true })
  expect(viewOf(`#search=${"x".repeat(5000)}`).filter.text).toHaveLength(200)
})
