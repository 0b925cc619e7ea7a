import { expect, it, vi } from "vitest"
import { Intake } from "../../src/adapter.ts"
import { manualClock } from "@agent-rollcall/core"
import { nextTurn } from "../../../core/test/harness.ts"

/** An intake before a store that has room for so many frames. */
function setUp(free: number) {
  const clock = manualClock()
  const taken = []
  let wake = () => {}
  const intake = new Intake(clock, { room: () => (free > 0 ? undefined : new Promise((resolve) => (wake = resolve))) })
  const add = (...frames) => frames.forEach((frame) => intake.add(() => (free--, taken.push(frame))))
  const makeRoom = (more: number) => ((free = more), wake(), nextTurn())
  return { clock, intake, taken, add, makeRoom }
}

it("lets in no more than there is room for, in order, and tells the transport when to read on", async () => {
  const { intake, taken, add, makeRoom } = setUp(1)
  add(1)
  expect(intake.drained()).toBeUndefined()
  add(2, 3, 4)
  const readOn = vi.fn()
  void intake.drained().then(readOn)
  await makeRoom(2)
  expect([taken, readOn.mock.calls.length]).toEqual([[1, 2, 3], 0])
  await makeRoom(2)
  expect([taken, readOn.mock.calls.length]).toEqual([[1, 2, 3, 4], 1])
})

it.each([50, 5000])("a deadline does not count a pause of %i ms", async (pauseMs) => {
  const { clock, intake, add, makeRoom } = setUp(0)
  const [expire, cancelled] = [vi.fn(), vi.fn()]
  intake.clock.after(100, expire)
  const cancel = intake.clock.after(100, cancelled)
  clock.advance(40)
  add(1)
  clock.advance(pauseMs)
  cancel()
  await makeRoom(1)
  clock.advance(59)
  expect(expire).not.toHaveBeenCalled()
  clock.advance(1)
  expect([expire.mock.calls.length, cancelled.mock.calls.length]).toEqual([1, 0])
})

it("frames that were held back come in as there is room, and not at once", async () => {
  const { intake, taken, add } = setUp(2)
  await intake.holding(async () => {
    add(1, 2, 3)
    await nextTurn()
    expect(taken).toEqual([])
  })
  expect(taken).toEqual([1, 2])
})

it("closing waits for no room", async () => {
  const { intake, taken, add } = setUp(0)
  const unanswered = intake.untilPaused(new Promise(() => {}))
  add(1, 2)
  await unanswered
  intake.flush()
  expect([taken, intake.drained()]).toEqual([[1, 2], undefined])
})
