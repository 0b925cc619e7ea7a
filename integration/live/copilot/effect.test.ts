import { createRollcall } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect"
import { Copilot } from "@agent-rollcall/effect/copilot"
import { expect, onTestFinished, test } from "vitest"
import { modules } from "../../../packages/effect/test/harness.ts"
import { hang, promptOf } from "../support/chat-model.ts"
import { bash, scriptedCopilot, task } from "../support/copilot.ts"
import { processTree, stillRunning } from "../support/processes.ts"

const { Effect, Layer } = modules

test("Copilot's Layer takes an Effect as its handler, and its scope stops a background child", async () => {
  const { options, model, close } = await scriptedCopilot({
    root: [{ calls: [task("slow")] }, { say: "Done." }],
    slow: [{ calls: [bash("touch file")] }, hang],
  })
  onTestFinished(close)
  const asked: Array<string | null> = []

  const program = Effect.gen(function* () {
    const copilot = yield* Copilot
    expect(yield* (yield* copilot.start()).send(promptOf("root"))).toMatchObject({ result: "Done." })
    yield* Effect.promise(() => expect.poll(() => model.callsOf("slow")).toBe(2))
    return processTree(copilot.plain.pid)
  })

  const rollcall = createRollcall()
  const layer = Copilot.layerProcess({
    ...options,
    onRequest: ({ summary }) => Effect.sync(() => (asked.push(summary), "allow" as const)),
  })
  const processes = await Effect.runPromise(
    Effect.provide(program, Layer.provide(layer, Subagents.layerFromPlain(rollcall))),
  )
  expect(asked).toEqual(["touch file"])
  expect(rollcall.list()).toMatchObject([{ name: "slow", status: "interrupted", cause: "reported" }])
  expect(processes).not.toEqual([])
  expect(stillRunning(processes)).toEqual([])
  await expect.poll(() => model.openRequests()).toBe(0)
})
