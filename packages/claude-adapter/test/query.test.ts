import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { tagOf, wrapQuery } from "../src/index.ts"
import { ended, init, result, started } from "./frames.ts"

const inSession = (frame: object) => Object.freeze({ session_id: "root", ...frame })

function fakeQuery(frames: Array<object>, failure?: Error) {
  const queue = frames.map(inSession)
  async function* messages() {
    while (queue.length > 0) yield queue.shift()!
    if (failure) throw failure
  }
  const methods = {
    interrupt: async () => {},
    stopTask: async (id: string) => void queue.push(inSession(ended(id, "stopped"))),
    close: () => void queue.splice(0),
  }
  return Object.assign(messages(), methods, { given: [...queue] })
}

it("gives the very messages, each with its tag, and ends open children with the loop", async () => {
  const rollcall = createRollcall()
  const query = wrapQuery(rollcall, fakeQuery([init(), started("a")]))
  const seen = []
  for await (const message of query) seen.push(message)
  expect(seen.map((message) => query.given.indexOf(message))).toEqual([0, 1])
  expect(seen.map(tagOf)).toMatchObject([
    { owner: "root", rootId: "root" },
    { owner: "child", subagentId: "a" },
  ])
  expect(rollcall.get("a")).toMatchObject({ status: "interrupted", cause: "process_exited" })
})

it("passes an error on, and gives it to the open children", async () => {
  const rollcall = createRollcall()
  const failure = new Error("exited with code 3")
  const query = wrapQuery(rollcall, fakeQuery([init(), started("a")], failure))
  await query.next()
  await query.next()
  await expect(query.next()).rejects.toBe(failure)
  expect(rollcall.get("a")).toMatchObject({ status: "interrupted", error: "exited with code 3" })
})

it.each(["return", "close"] as const)("ends the connection on %s", async (method) => {
  const rollcall = createRollcall()
  const query = wrapQuery(rollcall, fakeQuery([started("a"), init()]))
  await query.next()
  await query[method]()
  expect(rollcall.get("a")?.status).toBe("interrupted")
})

it("confirms a Stop that is awaited inside the loop, and loses no message", async () => {
  const rollcall = createRollcall()
  const seen = []
  for await (const message of wrapQuery(rollcall, fakeQuery([started("a"), init()]))) {
    if (seen.push(message) === 1) expect(await rollcall.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
  }
  expect(seen).toMatchObject([started("a"), init(), ended("a", "stopped")])
  expect(rollcall.get("a")?.cause).toBe("reported")
})

it("is not settled once the SDK has taken a prompt", async () => {
  const rollcall = createRollcall()
  const prompt = { type: "user", message: { role: "user", content: "Again." } }
  async function* prompts() {
    yield prompt
  }
  let shown
  const query = wrapQuery(
    rollcall,
    ({ showPrompts }) => ((shown = showPrompts(prompts())), fakeQuery([init(), result()])),
  )
  await query.next()
  await query.next()
  expect(rollcall.isSettled("root")).toBe(true)
  expect([(await shown.next()).value, rollcall.isSettled("root")]).toEqual([prompt, false])
})

it("says what it takes", () => {
  expect(() => wrapQuery(createRollcall(), JSON.parse("{}"))).toThrow("what the Agent SDK's query() returns")
})
