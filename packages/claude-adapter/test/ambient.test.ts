import { createRollcall } from "@agent-rollcall/core"
import { fileURLToPath } from "node:url"
import { expect, test } from "vitest"
import { claude, spawnClaude, wrapQuery } from "../src/index.ts"
import { ended, init, list, result, started } from "./frames.ts"

const FRAMES = [init(), started("a", { ambient: true }), result()]

function scene() {
  const rollcall = createRollcall()
  const push = (frame: object) => connection.push({ ...frame, session_id: "s" })
  const connection = rollcall.attach(claude, {
    request: async (subtype) =>
      void (subtype === "stop_task" && queueMicrotask(() => push({ ...ended("a", "stopped"), ambient: true }))),
  })
  for (const frame of FRAMES) push(frame)
  return { rollcall, push }
}

test("an ambient child is listed and open, and holds up only a wait for itself", async () => {
  const { rollcall } = scene()
  expect(await rollcall.settled("s")).toMatchObject([{ id: "a", status: "running" }])
  expect([rollcall.isSettled("a"), rollcall.forget("s")]).toEqual([false, false])
  const next = createRollcall()
  next.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
  expect([next.isSettled("s"), next.isSettled("a")]).toEqual([true, false])
})

test("the list may change the flag either way", async () => {
  const { rollcall, push } = scene()
  const entry = { task_id: "a", run_id: "a-1", task_type: "local_agent" }
  push(list(entry))
  expect(rollcall.isSettled("s")).toBe(false)
  const settled = rollcall.settled("s")
  push(list({ ...entry, ambient: true }))
  expect(await settled).toHaveLength(1)
})

test("Stop reaches an ambient child", async () => {
  const { rollcall } = scene()
  expect(await rollcall.stop("s")).toEqual({ confirmed: ["a"], unconfirmed: [] })
  expect(rollcall.forget("s")).toBe(true)
})

test("so does a Stop that is awaited inside a query's loop", async () => {
  const rollcall = createRollcall()
  async function* messages() {
    for (const frame of [...FRAMES, { ...ended("a", "stopped"), ambient: true }]) yield { ...frame, session_id: "s" }
  }
  const query = Object.assign(messages(), { interrupt: async () => {}, stopTask: async () => {} })
  for await (const { type } of wrapQuery(rollcall, query)) if (type === "result") await rollcall.stop("s")
  expect(rollcall.get("a")).toMatchObject({ status: "interrupted", cause: "reported" })
})

test("closing a settled thread asks its ambient child to stop", async () => {
  const rollcall = createRollcall({ limits: { stopOneMs: 50 } })
  const client = await spawnClaude(rollcall, {
    bin: fileURLToPath(new URL("fake-claude.mjs", import.meta.url)),
    env: { PATH: process.env.PATH },
  })
  await (await client.start()).send(JSON.stringify(FRAMES))
  await client.close()
  // This stand-in ignores the request.
  expect(rollcall.get("a")?.cause).toBe("stop_unconfirmed")
})
