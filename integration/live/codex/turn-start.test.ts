// Codex answers `turn/start` before it shows the turn. Each test acts in that gap.

import { setTimeout as sleep } from "node:timers/promises"
import { fieldsOf } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { setUp } from "./harness.ts"

const input = [{ type: "text", text: "Go." }]

test.each(["the tree", "the latest turn", "the answer's turn", "an interrupt"])("a Stop by %s holds", async (how) => {
  const { spawn, model } = await setUp("v2", { root: Array.from({ length: 9 }, () => ({ hang: true })) })
  const thread = await (await spawn()).start()
  for (let round = 0; round < 4; round++) {
    const turnId = String(fieldsOf(fieldsOf(await thread.request("turn/start", { input })).turn).id)
    const options = how === "the tree" ? {} : how === "the latest turn" ? ({ scope: "turn" } as const) : { turnId }
    if (how === "an interrupt") await thread.interrupt()
    else expect(await thread.stop(options)).toEqual({ confirmed: [thread.id], unconfirmed: [] })
    expect(await thread.settled()).toMatchObject({ id: turnId, status: "interrupted", cause: "reported" })
    await sleep(200)
    expect(model.open()).toEqual([])
  }
})

test.each(["stop", "interrupt"] as const)("%s holds for a prompt that is not yet answered", async (how) => {
  const { spawn } = await setUp("v2", { root: Array.from({ length: 9 }, () => ({ hang: true })) })
  const thread = await (await spawn()).start()
  for (let round = 0; round < 4; round++) {
    const turn = thread.send("Go.")
    await thread[how]()
    expect(await turn).toMatchObject({ status: "interrupted", cause: "reported" })
  }
})

test("a wait for settling gives the new turn", async () => {
  const { spawn, rollcall } = await setUp("v2", { root: [{ text: "One." }, { text: "Two." }] })
  const thread = await (await spawn()).start()
  for (const result of ["One.", "Two."]) {
    await thread.request("turn/start", { input })
    expect(rollcall.isSettled(thread.id)).toBe(false)
    expect(await thread.settled()).toMatchObject({ status: "completed", result })
  }
})
