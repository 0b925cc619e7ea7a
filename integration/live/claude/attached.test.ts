import { claude } from "@agent-rollcall/claude-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { agent, promptFor, say } from "../support/claude.ts"
import { connect, held } from "./harness.ts"

it("catches up on the children that began and ended while frames were lost", async () => {
  const rollcall = createRollcall({ limits: { graceMs: 50 } })
  const connection = rollcall.attach(claude, { request: (subtype, params) => thread.request(subtype, params) })
  let isCut = false
  const work = held("done")
  const { client, model, statuses } = await connect(
    {
      main: [
        [agent("ends", "background"), agent("stays", "background")],
        [say("started")],
        [agent("born", "background")],
      ],
      ends: [work.step],
      stays: ["hang"],
      born: ["hang"],
    },
    { onFrame: (frame) => isCut || connection.push(frame) },
  )
  const thread = await client.start()
  await thread.send(promptFor("main"))
  isCut = true
  work.release()
  await expect.poll(statuses).toEqual({ ends: "completed", stays: "running", born: "running" })
  await expect.poll(model.open).toEqual(["born", "stays"])
  isCut = false
  await connection.catchUp()
  await expect
    .poll(() => Object.fromEntries(rollcall.list().map(({ name, status }) => [name, status])))
    .toEqual({ ends: "unknown", stays: "running", born: "running" })
})
