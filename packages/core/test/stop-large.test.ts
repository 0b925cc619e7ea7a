// A Stop of more children than one turn of the event loop may ask.

import { expect, test } from "vitest"
import { REQUESTS_PER_TURN } from "../src/projection/stop-requests.ts"
import { ignore, provider, spawn } from "./fake-provider.ts"
import { idle, nextTurn } from "./harness.ts"

const children = Array.from({ length: REQUESTS_PER_TURN * 4 }, (_, n) => `child-${n}`)
const everyone = ["root", ...children]
const last = children[children.length - 1]

function crowd({ isDeep = false, reply } = {}) {
  const scene = provider({ replies: reply && Object.fromEntries(everyone.map((id) => [id, reply])) })
  scene.push(...children.map((id, n) => spawn(id, isDeep ? everyone[n] : "root")))
  return scene
}

test.each([false, true])("no turn has more than its share of requests and events (deep: %s)", async (isDeep) => {
  const { rollcall, asked } = crowd({ isDeep })
  const turn = { requests: 0, updates: 0, isOver: false }
  rollcall.subscribe(({ type }) => void (type === "updated" && turn.updates++))
  const stopped = rollcall.stop("root").finally(() => (turn.isOver = true))
  expect(asked).toHaveLength(REQUESTS_PER_TURN)
  do {
    expect(asked.length - turn.requests).toBeLessThanOrEqual(REQUESTS_PER_TURN)
    expect(turn.updates).toBeLessThanOrEqual(REQUESTS_PER_TURN)
    Object.assign(turn, { requests: asked.length, updates: 0 })
    await nextTurn()
  } while (!turn.isOver)
  expect(await stopped).toEqual({ confirmed: everyone, unconfirmed: [] })
  expect(asked).toEqual(everyone)
})

test("children that end before their requests go out were stopped, and are asked all the same", async () => {
  const { rollcall, push, asked } = crowd({ reply: ignore })
  const stopped = rollcall.stop("root")
  push(everyone.map((id) => ({ type: "report", id, status: "interrupted" })))
  expect((await stopped).confirmed).toEqual(everyone)
  expect(rollcall.get(last).stoppedBy).toBe("app")
  expect(asked).toEqual(everyone)
})

test("one that goes idle before its request ends as one that was asked at once does", async () => {
  const { rollcall, push, timed } = crowd({ reply: ignore })
  const stopped = rollcall.stop("root")
  push(idle(children[0]), idle(last))
  await timed(stopped)
  const { status, cause, stoppedBy } = rollcall.get(children[0])
  expect(rollcall.get(last)).toMatchObject({ status, cause, stoppedBy })
})

test("a clock that is moved straight to the deadline passes over nobody", async () => {
  const { rollcall, clock, asked } = crowd({ reply: ignore })
  const stopped = rollcall.stop("root")
  clock.advance(rollcall.limits.stopOneMs)
  expect(asked).toEqual(everyone)
  expect(rollcall.list({ status: "running" })).toEqual([])
  expect((await stopped).unconfirmed).toHaveLength(everyone.length)
})

test("a connection that has ended gets no more requests", async () => {
  const { rollcall, connection, asked } = crowd({ reply: ignore })
  const stopped = rollcall.stop("root")
  connection.end()
  expect((await stopped).unconfirmed).toEqual(everyone.map((id) => ({ id, reason: "Its connection was lost." })))
  expect(asked).toHaveLength(REQUESTS_PER_TURN)
})
