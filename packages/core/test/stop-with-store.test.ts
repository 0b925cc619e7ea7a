// What a Stop does while a store is behind. The journal's other end is the test, which takes its time.

import { expect, test } from "vitest"
import { manualClock } from "../src/index.ts"
import { createJournaled } from "../src/internal.ts"
import { interrupted, spawn, stoppable } from "./fake-provider.ts"
import { active, nextTurn, root, run } from "./harness.ts"

function scene(limits) {
  const clock = manualClock()
  const [rollcall, journal] = createJournaled({ clock, limits }, { seq: 0, wake() {} })
  const request = async (_, thread) => void connection.push(interrupted(thread))
  const connection = rollcall.attach(stoppable(), { request })
  const load = () => journal.loaded(journal.wanted(), { position: { seq: 0, version: 0 }, rows: [] })
  connection.push(root())
  return { rollcall, connection, clock, load }
}

test.each([
  ["for the ends", run("root"), {}],
  ["for the name of its turn", active("root"), { scope: "turn" }],
])("a connection that a full store has paused is read again, %s", async (_, begin, options) => {
  const { rollcall, connection } = scene({ uncommitted: 1 })
  connection.push([begin, ...spawn("a")])
  const reader = { isPaused: true }
  connection.room().then(() => (reader.isPaused = false))
  await nextTurn()
  expect(reader.isPaused).toBe(true)
  const stopped = rollcall.stop("root", options)
  await nextTurn()
  expect(reader.isPaused).toBe(false)
  connection.push(run("root"))
  expect((await stopped).confirmed).toContain("root")
})

test("while a thread at work may be a stored child, Stop waits for the load", async () => {
  const { rollcall, connection, load } = scene()
  connection.push([run("root"), run("stranger")])
  const stopped = rollcall.stop("root")
  await nextTurn()
  load()
  expect(await stopped).toEqual({ confirmed: ["root"], unconfirmed: [], mayHaveUnseenChildren: true })
})

test("and if that does not come in time, the root is unconfirmed", async () => {
  const { rollcall, connection, clock } = scene()
  connection.push([run("root"), run("stranger")])
  const stopped = rollcall.stop("root")
  await nextTurn()
  clock.advance(1000)
  const unconfirmed = [{ id: "root", reason: "Its stored children are not loaded yet." }]
  expect(await stopped).toEqual({ confirmed: [], unconfirmed, mayHaveUnseenChildren: true })
})
