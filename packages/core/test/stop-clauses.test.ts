// Clauses of Stop that `npm run mutate` could break with no other test of the core noticing.

import { expect, test } from "vitest"
import { ignore, interrupted, provider, spawn } from "./fake-provider.ts"
import { hint, idle, nextTurn, register, report, run } from "./harness.ts"

test("a child that its provider has lost sight of is unconfirmed", async () => {
  const { push, stop } = provider({ replies: { a: async () => push(hint("a", "lost_sight", "unknown")) } })
  push(spawn("a"))
  expect((await stop("a")).unconfirmed).toEqual([{ id: "a", reason: "Its provider lost sight of it." }])
})

test("a child that could not be asked, and then goes idle, has completed", async () => {
  const { push, stop, clock, statuses } = provider({ replies: { a: async () => false } })
  push(spawn("a"))
  await stop("a")
  push(idle("a"))
  clock.advance(2000)
  expect(statuses()).toEqual({ a: "completed" })
})

test("a recorder is told each verdict, since no frame shows it", async () => {
  const verdicts = []
  const record = { open: () => (traffic) => void (traffic.stop && verdicts.push(traffic.stop)) }
  const { push, stop } = provider({ record, replies: { a: ignore } })
  push(spawn("a"))
  await stop("a")
  expect(verdicts).toEqual([
    { threadId: "a", status: "asked" },
    { threadId: "a", status: "unconfirmed" },
  ])
})

test("finished children are cleaned up at once, and those that turn up meanwhile at the end", async () => {
  const cleaned = []
  const cleanUp = async (children) => void cleaned.push([clock.now(), ...children.map(({ id }) => id)])
  const { push, stop, clock } = provider({ replies: { a: ignore }, control: { cleanUp } })
  push(spawn("a"), spawn("done"), report("done"))
  clock.after(500, () => push([report("late"), register("late")]))
  await stop()
  expect(cleaned).toEqual([
    [0, "done"],
    [3000, "late"],
  ])
})

test("a Stop of one turn does not list a child that its provider places in another, and then answers for", async () => {
  async function a() {
    push(run("a", "t1", { rootTurnId: "other" }))
    await nextTurn()
    return false
  }
  const { push, stop, statuses } = provider({ replies: { a } })
  push(spawn("a"))
  expect(await stop("root", { scope: "turn" })).toMatchObject({ confirmed: ["root"], unconfirmed: [] })
  expect(statuses()).toEqual({ a: "running" })
})

test("but it lists one whose earlier run it has stopped", async () => {
  async function a(thread) {
    if (thread.runKey === "t1") return void push(interrupted(thread), run("a", "t2"))
    push(run("a", "t2", { rootTurnId: "other" }))
    return false
  }
  const { push, stop, statuses } = provider({ replies: { a } })
  push(spawn("a"))
  expect(await stop("root", { scope: "turn" })).toMatchObject({ confirmed: ["root", "a"], unconfirmed: [] })
  expect(statuses()).toEqual({ a: "running" })
})
