import { describe, expect, test } from "vitest"
import { check } from "./support/check.ts"
import { disordered, inOrder } from "./support/deliveries.ts"
import { play } from "./support/play.ts"
import { current, older } from "./support/recordings.ts"

describe.each([...current, ...older])("saving and restoring after every frame of $name", ({ adapter, frames }) => {
  test("changes no event, item, tag or record", () => {
    expect(play(adapter, frames, { restoring: true })).toEqual(play(adapter, frames))
  })

  test("changes no event, tag or record in another order", () => {
    check(1, disordered(frames), (order) => {
      // A snapshot holds no items, so those of a thread that still waits for its registration are lost.
      const { items, ...straight } = play(adapter, inOrder(frames, order))
      expect(play(adapter, inOrder(frames, order), { restoring: true })).toEqual({
        ...straight,
        items: expect.any(Array),
      })
    })
  })
})
