import { Claude } from "@agent-rollcall/effect3/claude"
import { Subagents } from "@agent-rollcall/effect3"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expect, it } from "vitest"
import { agent, promptFor } from "../support/claude.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { connect, deepTree, pidOf, scene, sleeper, STOPPED_DEEP_TREE } from "./harness.ts"

it("leaves no child open when the process is killed", async () => {
  const { client, model, rollcall } = await connect({
    main: [[agent("back", "background"), agent("fore", "foreground")]],
    fore: [[agent("inner", "foreground")]],
    back: ["hang"],
    inner: ["hang"],
  })
  const thread = await client.start()
  const turn = thread.send(promptFor("main"))
  await expect.poll(model.open).toEqual(["back", "inner"])
  await expect.poll(() => rollcall.list().length).toBe(3)
  process.kill(thread.pid, "SIGKILL")
  expect((await thread.closed).exit).toMatchObject({ signal: "SIGKILL" })
  const ended = { status: "interrupted", cause: "process_exited", error: expect.stringContaining("SIGKILL") }
  expect([await turn, ...rollcall.list()]).toMatchObject([ended, ended, ended, ended])
  await expect(thread.send("Hello?")).rejects.toMatchObject({ _tag: "ConnectionClosed" })
})

it("stops the children and leaves no process when the scope closes", async () => {
  const { sandbox, model } = await scene(deepTree("hang"))
  const layer = Claude.layerProcess({ ...sandbox.options, onRequest: () => Effect.succeed("allow") })
  const program = Effect.gen(function* () {
    const { plain: rollcall } = yield* Subagents
    const { plain: client } = yield* Claude
    const thread = yield* Effect.promise(() => client.start())
    void thread.send(promptFor("main"))
    const shells = yield* Effect.promise(() => Promise.all([pidOf(sandbox, "root"), pidOf(sandbox, "middle")]))
    yield* Effect.promise(() => expect.poll(model.open).toEqual(["leaf", "main", "sibling"]))
    return { rollcall, shells, pids: processTree(thread.pid) }
  })
  const { rollcall, shells, pids } = await Effect.runPromise(
    Effect.provide(program, Layer.provideMerge(layer, Subagents.layer)),
  )
  expect(pids).toEqual(expect.arrayContaining(shells))
  expect(stillRunning(pids)).toEqual([])
  expect(Object.fromEntries(rollcall.list().map(({ name, status }) => [name, status]))).toEqual(STOPPED_DEEP_TREE)
  expect(new Set(rollcall.list().map(({ cause }) => cause))).toEqual(new Set(["reported"]))
})

it("leaves no shell of a tree that had settled", async () => {
  const { client, sandbox } = await connect({ main: [[sleeper("root")]] })
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  const shell = await pidOf(sandbox, "root")
  const pids = processTree(thread.pid)
  expect(pids).toContain(shell)
  await client.close()
  expect(stillRunning(pids)).toEqual([])
  expect((await thread.closed).exit).toMatchObject({ code: 0 })
})
