import { expect, test } from "vitest"
import { setUp } from "./harness.ts"

const TURNS = 15

test("a prompt that is sent the moment a turn fails gets a turn of its own", async () => {
  const { spawn, model } = await setUp("v1", { root: Array.from({ length: TURNS }, () => ({ http: 400 })) })
  const thread = await (await spawn()).start()
  for (let turn = 0; turn < TURNS; turn++) expect(await thread.send("Try.")).toMatchObject({ status: "failed" })
  expect(await thread.send("Try.")).toMatchObject({ status: "completed", result: "root is done." })
  expect(model.requests).toHaveLength(TURNS + 1)
})
