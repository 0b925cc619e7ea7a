import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { latch, setUp } from "./harness.ts"

const hang = { hang: true } as const
const goal = { objective: "Tidy up." }
const met = { status: "complete" }

test("a root with a goal says that it will wake, and settles only once the goal is met", async () => {
  const { spawn, rollcall } = await setUp("v2", {
    root: [
      { text: "One." },
      { text: "Two." },
      { text: "Met.", after: (): Promise<unknown> => thread.request("thread/goal/set", met) },
    ],
  })
  const ends = new Map<string | null, unknown>()
  rollcall.onTurn(({ result, willWake }) => void (result !== null && ends.set(result, willWake)))
  const thread = await (await spawn()).start()
  void thread.request("thread/goal/set", goal)
  expect(await thread.settled()).toMatchObject({ status: "completed", result: "Met." })
  expect(Object.fromEntries(ends)).toEqual({ "One.": "goal", "Two.": "goal", "Met.": undefined })
})

test.each(["Stop", "Stop at rest", "thread.close", "client.close"])(
  "after %s, a resume starts nothing",
  async (how) => {
    const { spawn, model, watch } = await setUp("v2", { root: [{ text: "One." }, hang] })
    const client = await spawn()
    const thread = await client.start()
    await thread.request("thread/goal/set", goal)
    await expect.poll(() => model.requests.length).toBe(2)
    if (how !== "Stop") {
      await thread.interrupt()
      expect(await thread.settled()).toMatchObject({ status: "interrupted", willWake: "goal" })
    }
    if (how === "thread.close") await thread.close()
    if (how.startsWith("Stop")) {
      expect(await thread.stop()).toEqual({ confirmed: how === "Stop" ? [thread.id] : [], unconfirmed: [] })
      expect((await thread.settled()).willWake).toBeUndefined()
    }
    await client.close()

    const resumed = await (await watch().spawn()).resume(thread.threadId)
    await sleep(500)
    expect(await resumed.request("thread/goal/get")).toMatchObject({ goal: { status: "paused" } })
    expect(await resumed.settled()).toMatchObject({ status: "interrupted" })
    expect(model.requests).toHaveLength(2)
  },
)

test("a Stop between two of its turns holds, and leaves the finished one as it was", async () => {
  const { spawn, model, rollcall } = await setUp("v2", { root: [{ text: "One." }, hang] })
  const thread = await (await spawn()).start()
  const told: Array<{ id: string | null; status: string }> = []
  const stopped = new Promise((resolve) =>
    rollcall.onTurn((turn) => {
      if (told.push(turn) && turn.status === "completed" && turn.willWake) resolve(thread.stop())
    }),
  )
  await thread.request("thread/goal/set", goal)
  expect(await stopped).toMatchObject({ unconfirmed: [] })
  await sleep(500)
  expect([model.open(), rollcall.isSettled(thread.id)]).toEqual([[], true])
  const first = told.find(({ status }) => status === "completed")
  expect(told.findLast(({ id }) => id === first?.id)).toMatchObject({ status: "completed", result: "One." })
})

test("a resumed root whose goal is still active has not settled", async () => {
  const last = latch()
  const { spawn, model, watch } = await setUp("v2", { root: [hang, { text: "Met.", after: last.after }] })
  const client = await spawn()
  const thread = await client.start()
  await thread.request("thread/goal/set", goal)
  await expect.poll(model.open).toEqual(["root"])
  process.kill(-client.pid!, "SIGKILL")
  await client.closed
  const resumed = await (await watch().spawn()).resume(thread.threadId)
  const settled = resumed.settled()
  await expect.poll(() => model.requests.length).toBe(2)
  await resumed.request("thread/goal/set", met)
  last.open()
  expect(await settled).toMatchObject({ status: "completed", result: "Met." })
})
